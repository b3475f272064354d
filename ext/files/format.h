// The file formats, and what a file's name says of them.
#pragma once

#include "ext/base/error.h"

// Each has a FormatMethods (methods.h), and a line in format.c.
typedef enum {
    FILE_FORMAT_UNKNOWN, // in options: whatever the name says
    FILE_FORMAT_CSV,
    FILE_FORMAT_TSV,
    FILE_FORMAT_JSON, // JSON Lines; a reader also takes an array of objects
    FILE_FORMAT_PARQUET,
    FILE_FORMAT_AVRO,  // only read
    FILE_FORMAT_LINES, // a log; a .log or a .txt may turn out to hold JSON instead
} FileFormat;

typedef enum { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD } Compression;

// Ends the name of a file that is still being written.
#define FILE_PARTIAL_SUFFIX ".partial"

// Reads a format's name: csv, tsv, json, jsonl, ndjson, parquet, avro or lines.
bool file_format_parse(Text name, FileFormat *format, Error *error);

// Reads a `delimiter` option: one ASCII character, `tab` or `\t`.
bool file_delimiter_parse(Text option, char *delimiter, Error *error);

// Checks an `escape` option: one mark of ASCII punctuation that is no delimiter.
bool file_escape_check(Text option, char delimiter, Error *error);

// By the extensions, in any case: "logs.CSV.gz" and "logs.csv.2.gz" are CSV in gzip.
FileFormat file_format_of(const char *path);

// That of the last extension which names one: the `log` of app.log.old.
FileFormat file_format_within(const char *path);
Compression file_compression_of(const char *path);

// What rotation has added to a log's name: app.log.2.gz and app.log-20240821 both stem from
// app.log.
typedef struct {
    Text base; // the path without that, and without the extension of its compression
    bool is_rotated;
} FileRotation;

FileRotation file_rotation_of(const char *path);

// Whether a folder's file is to be read as `format`, or as any if that is FILE_FORMAT_UNKNOWN.
bool file_name_fits(const char *name, FileFormat format);

// What messages call the input at `path`.
const char *file_display_name(const char *path);
