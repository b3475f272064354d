AC_INIT([Turbo], [0.1.0], [], [turbo])
AC_CONFIG_SRCDIR([ext/extension.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Werror])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_SUBST([ARFLAGS], [cr])
AC_PROG_RANLIB

dnl The extension reaches SQLite through its host, so it takes the headers and not the library.
PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.40])
PKG_CHECK_MODULES([EXT], [gmp jansson libcrypto libcurl libpcre2-8 libutf8proc libxxhash
    libbrotlidec libisal liblz4 libzstd snappy zlib])
PKG_CHECK_MODULES([RUNNER], [libedit yaml-0.1])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_NOTICE([without cmocka, make check cannot run])])

dnl Scripts run in a program of their own, so turbo-shell itself links neither of these.
PKG_CHECK_MODULES([SCRIPT], [javascriptcoregtk-4.1 libseccomp], [have_scripts=yes],
    [AC_MSG_WARN([without JavaScriptCore and libseccomp, pipelines cannot run scripts])])
AM_CONDITIONAL([HAVE_SCRIPTS], [test "$have_scripts" = yes])

dnl TURBO_OPTIONAL(name, NAME, module, [its description]) sets HAVE_NAME if the module is there and
dnl not turned off.
AC_DEFUN([TURBO_OPTIONAL], [
  AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [leave out what needs ]m4_default([$4], [$3]))])
  AS_IF([test "$with_$1" != no],
    [PKG_CHECK_MODULES([$2], [$3], [with_$1=yes],
      [AS_IF([test "$with_$1" = yes], [AC_MSG_ERROR([--with-$1 needs $3])], [with_$1=no])])])
  AS_IF([test "$with_$1" = yes], [AC_DEFINE([HAVE_$2], [1], [Whether the library for $1 is there.])])
  AM_CONDITIONAL([HAVE_$2], [test "$with_$1" = yes])])
TURBO_OPTIONAL([postgres], [POSTGRES], [libpq])
dnl The two libraries' packages conflict, so either will do.
mysql_module=libmariadb
PKG_CHECK_EXISTS([libmariadb], [], [PKG_CHECK_EXISTS([mysqlclient], [mysql_module=mysqlclient])])
TURBO_OPTIONAL([mysql], [MYSQL], [$mysql_module], [libmariadb or mysqlclient])
TURBO_OPTIONAL([kafka], [KAFKA], [rdkafka])
TURBO_OPTIONAL([http_server], [HTTP_SERVER], [libmicrohttpd >= 0.9.74])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
