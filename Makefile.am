warnings = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
	-Wno-missing-field-initializers -Wno-format-truncation

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) $(SQLITE_CFLAGS) $(EXT_CFLAGS) $(RUNNER_CFLAGS) \
	$(SCRIPT_CFLAGS) $(POSTGRES_CFLAGS) $(MYSQL_CFLAGS) $(KAFKA_CFLAGS) $(HTTP_SERVER_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -fPIC -fvisibility=hidden -fno-plt $(warnings)

noinst_LIBRARIES = libext.a librunner.a
ext_libraries = libext.a $(EXT_LIBS) -lm
runner_libraries = librunner.a $(ext_libraries) $(SQLITE_LIBS) $(RUNNER_LIBS) $(POSTGRES_LIBS) \
	$(MYSQL_LIBS) $(KAFKA_LIBS) $(HTTP_SERVER_LIBS)

# The extension is linked as a program, which spares us libtool.
noinst_PROGRAMS = turbo.so
turbo_so_SOURCES =
turbo_so_LDFLAGS = -shared -Wl,-soname,turbo.so -Wl,--undefined=sqlite3_turbo_init
turbo_so_LDADD = $(ext_libraries)

bin_PROGRAMS = turbo-shell
turbo_shell_LDADD = $(runner_libraries)

# Each unit test is one file. tests/run runs them, and all the others.
LDADD = $(runner_libraries) $(CMOCKA_LIBS)

# For clang-tidy.
.PHONY: preprocessor-flags
preprocessor-flags:
	@echo $(DEFS) $(AM_CPPFLAGS)

check-local: all $(check_PROGRAMS)
	TURBO_BUILD=$(abs_builddir) $(srcdir)/tests/run

libext_a_SOURCES = \
	ext/base/arena.c ext/base/arena.h \
	ext/base/buffer.c ext/base/buffer.h \
	ext/base/clock.h \
	ext/base/error.c ext/base/error.h \
	ext/base/hash_table.c ext/base/hash_table.h \
	ext/base/heap.c ext/base/heap.h \
	ext/base/inline.h \
	ext/base/suggest.c ext/base/suggest.h \
	ext/base/temporary.c ext/base/temporary.h \
	ext/base/text.c ext/base/text.h \
	ext/base/utf8.c ext/base/utf8.h \
	ext/chain/cache.c ext/chain/cache.h \
	ext/chain/catalog.c ext/chain/catalog.h \
	ext/chain/chain_id.c ext/chain/chain_id.h \
	ext/chain/dumps/dump.c ext/chain/dumps/dump.h \
	ext/chain/dumps/evm_rows.c ext/chain/dumps/evm_rows.h \
	ext/chain/dumps/layout.c ext/chain/dumps/layout.h \
	ext/chain/dumps/log_ids.c ext/chain/dumps/log_ids.h \
	ext/chain/dumps/plan.c \
	ext/chain/dumps/replies.c ext/chain/dumps/replies.h \
	ext/chain/dumps/solana.c ext/chain/dumps/solana.h \
	ext/chain/dumps/tables.c ext/chain/dumps/tables.h \
	ext/chain/dumps/trace_tree.c ext/chain/dumps/trace_tree.h \
	ext/chain/evm/block.c ext/chain/evm/block.h \
	ext/chain/evm/cell.c ext/chain/evm/cell.h \
	ext/chain/evm/edge_logs.c ext/chain/evm/edge_logs.h \
	ext/chain/evm/log_filter.c ext/chain/evm/log_filter.h \
	ext/chain/evm/log_list.c ext/chain/evm/log_list.h \
	ext/chain/evm/log_pushdown.c ext/chain/evm/log_pushdown.h \
	ext/chain/evm/log_range.c \
	ext/chain/evm/logs.c ext/chain/evm/logs.h \
	ext/chain/evm/node.c \
	ext/chain/evm/quirks.h \
	ext/chain/evm/rows.c ext/chain/evm/rows.h \
	ext/chain/evm/timestamps.c ext/chain/evm/timestamps.h \
	ext/chain/evm/traces.c ext/chain/evm/traces.h \
	ext/chain/evm/transfers.c ext/chain/evm/transfers.h \
	ext/chain/fetcher.c ext/chain/fetcher.h \
	ext/chain/follower.c ext/chain/follower.h \
	ext/chain/history.c ext/chain/history.h \
	ext/chain/follower_state.h \
	ext/chain/follower_take.c \
	ext/chain/follower_thread.c \
	ext/chain/node_head.c ext/chain/node_head.h \
	ext/chain/prefetch.c ext/chain/prefetch.h \
	ext/chain/provider.c ext/chain/provider.h \
	ext/chain/reply.h \
	ext/chain/row_maker.c ext/chain/row_maker.h \
	ext/chain/rpc.c ext/chain/rpc.h \
	ext/chain/rpc_reply.c \
	ext/chain/rpc_state.h \
	ext/chain/scan.c ext/chain/scan.h \
	ext/chain/solana/block.c ext/chain/solana/block.h \
	ext/chain/solana/node.c \
	ext/chain/solana/rows.c ext/chain/solana/rows.h \
	ext/chain/solana/transfers.c ext/chain/solana/transfers.h \
	ext/chain/stride.c ext/chain/stride.h \
	ext/chain/tracker.c ext/chain/tracker.h \
	ext/chain/update.c ext/chain/update.h \
	ext/codec/base58.c ext/codec/base58.h \
	ext/codec/base64.c ext/codec/base64.h \
	ext/codec/byte_mask.c ext/codec/byte_mask.h \
	ext/codec/csv.c ext/codec/csv.h \
	ext/codec/hex.c ext/codec/hex.h \
	ext/codec/json/canonical.c ext/codec/json/canonical.h \
	ext/codec/json/edit.c ext/codec/json/edit.h \
	ext/codec/json/json.c ext/codec/json/json.h \
	ext/codec/json/path.c ext/codec/json/path.h \
	ext/codec/json/scan.h \
	ext/codec/json/shape.c ext/codec/json/shape.h \
	ext/codec/json/string.c \
	ext/codec/json/validate.c \
	ext/codec/keccak.c ext/codec/keccak.h \
	ext/codec/letter_case.c ext/codec/letter_case.h \
	ext/codec/logfmt.c ext/codec/logfmt.h \
	ext/codec/long_sum.c ext/codec/long_sum.h \
	ext/codec/number.c ext/codec/number.h \
	ext/codec/quantile.c ext/codec/quantile.h \
	ext/codec/regex/like.c ext/codec/regex/like.h \
	ext/codec/regex/property.c ext/codec/regex/property.h \
	ext/codec/regex/regex.c ext/codec/regex/regex.h \
	ext/codec/regex/syntax.c ext/codec/regex/syntax.h \
	ext/codec/time/calendar.c ext/codec/time/calendar.h \
	ext/codec/time/calendar_interval.c \
	ext/codec/time/calendar_text.c \
	ext/codec/time/format.c ext/codec/time/format.h \
	ext/codec/time/format_item.h \
	ext/codec/time/format_java.c \
	ext/codec/time/format_parse.c \
	ext/codec/time/timestamp.c ext/codec/time/timestamp.h \
	ext/codec/time/zone.c ext/codec/time/zone.h \
	ext/codec/url.c ext/codec/url.h \
	ext/codec/uuid.c ext/codec/uuid.h \
	ext/codec/visible.c ext/codec/visible.h \
	ext/codec/wide.c ext/codec/wide.h \
	ext/evm/abi.c ext/evm/abi.h \
	ext/evm/abi_entry.c ext/evm/abi_entry.h \
	ext/evm/abi_library.c ext/evm/abi_library.h \
	ext/evm/abi_type.c ext/evm/abi_type.h \
	ext/evm/decode.c ext/evm/decode.h \
	ext/evm/encode.c ext/evm/encode.h \
	ext/evm/mismatch.c ext/evm/mismatch.h \
	ext/evm/topics.c ext/evm/topics.h \
	ext/extension.c ext/extension.h \
	ext/files/avro/binary.c ext/files/avro/binary.h \
	ext/files/avro/codec.c \
	ext/files/avro/container.c ext/files/avro/container.h \
	ext/files/avro/decode.c ext/files/avro/decode.h \
	ext/files/avro/encode.c ext/files/avro/encode.h \
	ext/files/avro/resolve.c ext/files/avro/resolve.h \
	ext/files/avro/rows.c \
	ext/files/avro/schema.c ext/files/avro/schema.h \
	ext/files/cell.c ext/files/cell.h \
	ext/files/chunk.c ext/files/chunk.h \
	ext/files/compress.c \
	ext/files/csv/csv.h \
	ext/files/csv/format.c \
	ext/files/csv/header.c \
	ext/files/csv/rows.c \
	ext/files/csv/warnings.c \
	ext/files/csv/write.c \
	ext/files/file_set.c ext/files/file_set.h \
	ext/files/file_set_followed.c \
	ext/files/fingerprint.c ext/files/fingerprint.h \
	ext/files/format.c ext/files/format.h \
	ext/files/input.c ext/files/input.h \
	ext/files/json/cut.c \
	ext/files/json/format.c \
	ext/files/json/json.h \
	ext/files/json/logs.c \
	ext/files/json/rows.c \
	ext/files/layout.c ext/files/layout.h \
	ext/files/logs/entries.c ext/files/logs/entries.h \
	ext/files/logs/event.c ext/files/logs/event.h \
	ext/files/logs/event_values.c ext/files/logs/event_values.h \
	ext/files/logs/format.c \
	ext/files/logs/lines.h \
	ext/files/logs/rows.c \
	ext/files/methods.h \
	ext/files/output.h \
	ext/files/parquet/annotation.c \
	ext/files/parquet/builder.c ext/files/parquet/builder.h \
	ext/files/parquet/codec.c ext/files/parquet/codec.h \
	ext/files/parquet/column.c ext/files/parquet/column.h \
	ext/files/parquet/declare.c \
	ext/files/parquet/encoding.c ext/files/parquet/encoding.h \
	ext/files/parquet/footer.c ext/files/parquet/footer.h \
	ext/files/parquet/format.c \
	ext/files/parquet/leaf.c ext/files/parquet/leaf.h \
	ext/files/parquet/nested.c ext/files/parquet/nested.h \
	ext/files/parquet/page.c ext/files/parquet/page.h \
	ext/files/parquet/parquet.h \
	ext/files/parquet/rows.c \
	ext/files/parquet/schema.c ext/files/parquet/schema.h \
	ext/files/parquet/shred.c ext/files/parquet/shred.h \
	ext/files/parquet/sift.c \
	ext/files/parquet/slice.c ext/files/parquet/slice.h \
	ext/files/parquet/snappy.c ext/files/parquet/snappy.h \
	ext/files/parquet/spec.h \
	ext/files/parquet/thrift.c ext/files/parquet/thrift.h \
	ext/files/parquet/write.c \
	ext/files/read_ahead.c ext/files/read_ahead.h \
	ext/files/reader.c ext/files/reader.h \
	ext/files/reader_chunks.c \
	ext/files/reader_columns.c \
	ext/files/reader_state.h \
	ext/files/sample.c ext/files/sample.h \
	ext/files/spelling.c ext/files/spelling.h \
	ext/files/splitter.c ext/files/splitter.h \
	ext/files/stated.c ext/files/stated.h \
	ext/files/store/local.c ext/files/store/local.h \
	ext/files/store/local_listing.c \
	ext/files/store/local_output.c \
	ext/files/store/pattern.c ext/files/store/pattern.h \
	ext/files/store/s3.c ext/files/store/s3.h \
	ext/files/store/s3_link.c \
	ext/files/store/s3_listing.c \
	ext/files/store/store.c ext/files/store/store.h \
	ext/files/survey.c ext/files/survey.h \
	ext/files/survey_strangers.c \
	ext/files/text.h \
	ext/files/text_cut.c \
	ext/files/text_rows.c \
	ext/files/writer.c ext/files/writer.h \
	ext/functions/extractor.c ext/functions/extractor.h \
	ext/functions/families.def \
	ext/functions/families/aggregate.c \
	ext/functions/families/aggregate_arrange.c \
	ext/functions/families/aggregate_flink.c \
	ext/functions/families/aggregate_percentile.c \
	ext/functions/families/aggregate_statistics.c \
	ext/functions/families/aggregate_values.c \
	ext/functions/families/arithmetic.c ext/functions/families/arithmetic.h \
	ext/functions/families/array.c \
	ext/functions/families/array_quantified.c \
	ext/functions/families/array_search.c \
	ext/functions/families/array_series.c \
	ext/functions/families/array_set.c \
	ext/functions/families/array_struct.c \
	ext/functions/families/array_vector.c \
	ext/functions/families/bitwise.c \
	ext/functions/families/bytes.h \
	ext/functions/families/cast_flink.c \
	ext/functions/families/conditional.c \
	ext/functions/families/conversion.c ext/functions/families/conversion.h \
	ext/functions/families/decimal_arb.c \
	ext/functions/families/dynamic_table.c \
	ext/functions/families/encoding.c \
	ext/functions/families/eth_call.c ext/functions/families/eth_call.h \
	ext/functions/families/evm.c \
	ext/functions/families/evm_abi.h \
	ext/functions/families/evm_typed.c \
	ext/functions/families/exact.h \
	ext/functions/families/fetch_abi.c \
	ext/functions/families/frame.c ext/functions/families/frame.h \
	ext/functions/families/hash.c \
	ext/functions/families/implicit.c \
	ext/functions/families/int256.c \
	ext/functions/families/json_build.c \
	ext/functions/families/json_query.c ext/functions/families/json_query.h \
	ext/functions/families/json_text.c \
	ext/functions/families/like.c \
	ext/functions/families/map.c \
	ext/functions/families/math.c \
	ext/functions/families/nested.c ext/functions/families/nested.h \
	ext/functions/families/pick.c ext/functions/families/pick.h \
	ext/functions/families/regexp.c \
	ext/functions/families/solana.c \
	ext/functions/families/string.c \
	ext/functions/families/string_search.c \
	ext/functions/families/struct.c \
	ext/functions/families/substring.c \
	ext/functions/families/temporal.c ext/functions/families/temporal.h \
	ext/functions/families/time_convert.c \
	ext/functions/families/time_flink.c \
	ext/functions/families/time_operator.c \
	ext/functions/families/time_part.c \
	ext/functions/families/time_window.c \
	ext/functions/families/time_zone.c \
	ext/functions/families/url.c \
	ext/functions/families/uuid.c \
	ext/functions/families/variant.c \
	ext/functions/families/window.c \
	ext/functions/families/window_present.c \
	ext/functions/function.c ext/functions/function.h \
	ext/functions/glue.c ext/functions/glue.h \
	ext/functions/goldsky.c ext/functions/goldsky.h \
	ext/functions/invocation.c ext/functions/invocation.h \
	ext/functions/plain/bytecode.c ext/functions/plain/bytecode.h \
	ext/functions/plain/flow.c ext/functions/plain/flow.h \
	ext/functions/plain/guard.c ext/functions/plain/guard.h \
	ext/functions/plain/operand.c ext/functions/plain/operand.h \
	ext/functions/plain/plain.c \
	ext/functions/plain/text_sum.c ext/functions/plain/text_sum.h \
	ext/functions/registry.c ext/functions/registry.h \
	ext/functions/session.c ext/functions/session.h \
	ext/functions/signature.c ext/functions/signature.h \
	ext/functions/site.c ext/functions/site.h \
	ext/functions/typed.c \
	ext/net/aws.c ext/net/aws.h \
	ext/net/backoff.h \
	ext/net/http.c ext/net/http.h \
	ext/net/rpc_error.c ext/net/rpc_error.h \
	ext/net/s3.c ext/net/s3.h \
	ext/query/aggregator.c ext/query/aggregator.h \
	ext/query/batch_source.c ext/query/batch_source.h \
	ext/query/collector.c ext/query/collector.h \
	ext/query/crew.c ext/query/crew.h \
	ext/query/cursor.c ext/query/cursor.h \
	ext/query/dataset_batches.c ext/query/dataset_batches.h \
	ext/query/executor.c ext/query/executor.h \
	ext/query/file_batches.c ext/query/file_batches.h \
	ext/query/gather.c \
	ext/query/grouping.c ext/query/grouping.h \
	ext/query/grouping_plan.c \
	ext/query/huge_pages.h \
	ext/query/job.c ext/query/job.h \
	ext/query/lookup.c ext/query/lookup.h \
	ext/query/lookup_table.c \
	ext/query/merger.c ext/query/merger.h \
	ext/query/scan.c ext/query/scan.h \
	ext/query/sorter.c ext/query/sorter.h \
	ext/query/split.c \
	ext/query/spool.c ext/query/spool.h \
	ext/query/task.c \
	ext/query/vtab.c ext/query/vtab.h \
	ext/query/watch.h \
	ext/rewrite/bind_abi.c \
	ext/rewrite/bind_call.c \
	ext/rewrite/bind_cast.c \
	ext/rewrite/bind_expression.c \
	ext/rewrite/bind_from.c \
	ext/rewrite/bind_hex.c \
	ext/rewrite/bind_name.c \
	ext/rewrite/bind_operator.c \
	ext/rewrite/bind_portable.c \
	ext/rewrite/bind_query.c \
	ext/rewrite/bind_select.c \
	ext/rewrite/bind_set.c \
	ext/rewrite/bind_stage.c \
	ext/rewrite/binder.c ext/rewrite/binder.h \
	ext/rewrite/demand.c ext/rewrite/demand.h \
	ext/rewrite/derivation.c ext/rewrite/derivation.h \
	ext/rewrite/emit_constants.c \
	ext/rewrite/emit_expression.c \
	ext/rewrite/emit_index.c \
	ext/rewrite/emit_query.c \
	ext/rewrite/emit_result.c \
	ext/rewrite/emit_site.c \
	ext/rewrite/emitter.h \
	ext/rewrite/lex.c ext/rewrite/lex.h \
	ext/rewrite/parse_expression.c \
	ext/rewrite/parse_flink.c \
	ext/rewrite/parse_nodes.h \
	ext/rewrite/parse_nulls.c \
	ext/rewrite/parse_primary.c \
	ext/rewrite/parse_quantified.c \
	ext/rewrite/parse_query.c \
	ext/rewrite/parse_window.c \
	ext/rewrite/parser.c ext/rewrite/parser.h \
	ext/rewrite/plan.c ext/rewrite/plan.h \
	ext/rewrite/plan_demand.c ext/rewrite/plan_demand.h \
	ext/rewrite/plan_edit.c ext/rewrite/plan_edit.h \
	ext/rewrite/plan_filter.c \
	ext/rewrite/plan_join.c \
	ext/rewrite/plan_lookup.c ext/rewrite/plan_lookup.h \
	ext/rewrite/plan_union.c \
	ext/rewrite/probe.c ext/rewrite/probe.h \
	ext/rewrite/query.c ext/rewrite/query.h \
	ext/rewrite/rewrite.h \
	ext/rewrite/row_key.c ext/rewrite/row_key.h \
	ext/rewrite/rules.c \
	ext/rewrite/selection.c ext/rewrite/selection.h \
	ext/rewrite/syntax.h \
	ext/solana/idl.c ext/solana/idl.h \
	ext/solana/idl_types.c ext/solana/idl_types.h \
	ext/solana/layout.c ext/solana/layout.h \
	ext/solana/notation.h \
	ext/solana/program_loaders.c \
	ext/solana/program_stake.c \
	ext/solana/program_system.c \
	ext/solana/program_token.c \
	ext/solana/program_vote.c \
	ext/solana/programs.c ext/solana/programs.h \
	ext/solana/shape.c ext/solana/shape.h \
	ext/solana/transaction.c ext/solana/transaction.h \
	ext/stream/group.c \
	ext/stream/join.c \
	ext/stream/over.c \
	ext/stream/planner.h \
	ext/stream/split.c ext/stream/split.h \
	ext/stream/stream.c ext/stream/stream.h \
	ext/stream/table.c \
	ext/stream/window.c \
	ext/types/bag.c ext/types/bag.h \
	ext/types/carrier.c ext/types/carrier.h \
	ext/types/cast.c ext/types/cast.h \
	ext/types/coerce.c ext/types/coerce.h \
	ext/types/collation.c ext/types/collation.h \
	ext/types/hex_text.c ext/types/hex_text.h \
	ext/types/infer.c ext/types/infer.h \
	ext/types/order.c ext/types/order.h \
	ext/types/packed.c ext/types/packed.h \
	ext/types/record.c ext/types/record.h \
	ext/types/rows.c ext/types/rows.h \
	ext/types/sqlite_api.h \
	ext/types/stored.c ext/types/stored.h \
	ext/types/type.c ext/types/type.h \
	ext/types/type_name.c ext/types/type_name.h \
	ext/types/value.h \
	ext/types/value_json.c ext/types/value_json.h \
	ext/types/value_text.c ext/types/value_text.h \
	ext/vtab/dataset.c \
	ext/vtab/host_tables.c ext/vtab/host_tables.h \
	ext/vtab/indexed.c \
	ext/vtab/modules.def \
	ext/vtab/query.c \
	ext/vtab/sink.c \
	ext/vtab/source.c ext/vtab/source.h \
	ext/vtab/source_name.c \
	ext/vtab/table.c ext/vtab/table.h \
	ext/vtab/unnest.c

librunner_a_SOURCES = \
	pipeline/clients/aws/login.c pipeline/clients/aws/login.h \
	pipeline/clients/clickhouse/connection.c pipeline/clients/clickhouse/connection.h \
	pipeline/clients/clickhouse/table.c pipeline/clients/clickhouse/table.h \
	pipeline/clients/clickhouse/target.c pipeline/clients/clickhouse/target.h \
	pipeline/clients/clickhouse/values.c pipeline/clients/clickhouse/values.h \
	pipeline/clients/http/client.c pipeline/clients/http/client.h \
	pipeline/clients/http/endpoint.c pipeline/clients/http/endpoint.h \
	pipeline/clients/http/requests.c pipeline/clients/http/requests.h \
	pipeline/clients/http/server.c pipeline/clients/http/server.h \
	pipeline/clients/otlp/decode.c pipeline/clients/otlp/decode.h \
	pipeline/clients/otlp/encode.c pipeline/clients/otlp/encode.h \
	pipeline/clients/otlp/json.c pipeline/clients/otlp/json.h \
	pipeline/clients/otlp/messages.c pipeline/clients/otlp/messages.h \
	pipeline/clients/otlp/protobuf.c pipeline/clients/otlp/protobuf.h \
	pipeline/clients/sqlite/notes.c pipeline/clients/sqlite/notes.h \
	pipeline/clients/sqlite/table.c pipeline/clients/sqlite/table.h \
	pipeline/clients/sqlite/undo.c pipeline/clients/sqlite/undo.h \
	pipeline/config/config.c pipeline/config/config.h \
	pipeline/config/excerpt.c pipeline/config/excerpt.h \
	pipeline/config/fixture.h \
	pipeline/config/secret.c pipeline/config/secret.h \
	pipeline/config/settings.h \
	pipeline/config/value.c \
	pipeline/config/yaml_hints.c pipeline/config/yaml_hints.h \
	pipeline/connector/changes.c pipeline/connector/changes.h \
	pipeline/connector/connection.c pipeline/connector/connection.h \
	pipeline/connector/event_schema.c pipeline/connector/event_schema.h \
	pipeline/connector/health.h \
	pipeline/connector/lookups.h \
	pipeline/connector/marks.c pipeline/connector/marks.h \
	pipeline/connector/node.c pipeline/connector/node.h \
	pipeline/connector/node_query.h \
	pipeline/connector/outbox.c pipeline/connector/outbox.h \
	pipeline/connector/parts.c pipeline/connector/parts.h \
	pipeline/connector/rate_limit.c pipeline/connector/rate_limit.h \
	pipeline/connector/rounding.c pipeline/connector/rounding.h \
	pipeline/connector/row_json.c pipeline/connector/row_json.h \
	pipeline/connector/row_parser.c pipeline/connector/row_parser.h \
	pipeline/connector/server_wait.c pipeline/connector/server_wait.h \
	pipeline/connector/sharing.h \
	pipeline/connector/sink.h \
	pipeline/connector/source.h \
	pipeline/connector/sql_template.c pipeline/connector/sql_template.h \
	pipeline/connector/table.c pipeline/connector/table.h \
	pipeline/connector/table_notes.c pipeline/connector/table_notes.h \
	pipeline/connector/table_opening.c \
	pipeline/connector/table_position.c \
	pipeline/connector/table_sink.c pipeline/connector/table_sink.h \
	pipeline/connector/transform.h \
	pipeline/connector/unbound.c pipeline/connector/unbound.h \
	pipeline/engine/checkpoint.c \
	pipeline/engine/edits.c \
	pipeline/engine/engine.c pipeline/engine/engine.h \
	pipeline/engine/generations.c \
	pipeline/engine/health.c \
	pipeline/engine/intake.c \
	pipeline/engine/lookups.c \
	pipeline/engine/migration.c \
	pipeline/engine/pace.c \
	pipeline/engine/position.c \
	pipeline/engine/query.c \
	pipeline/engine/rejects.c \
	pipeline/engine/retraction.c \
	pipeline/engine/run.c pipeline/engine/run.h \
	pipeline/engine/services.c \
	pipeline/engine/state.c pipeline/engine/state.h \
	pipeline/engine/state_journal.c \
	pipeline/engine/state_runs.c \
	pipeline/engine/trace.c pipeline/engine/trace.h \
	pipeline/engine/walk.c \
	pipeline/engine/worker.c \
	pipeline/load/assume.c \
	pipeline/load/build.c \
	pipeline/load/demand.c pipeline/load/demand.h \
	pipeline/load/fingerprint.c pipeline/load/fingerprint.h \
	pipeline/load/graph.c pipeline/load/graph.h \
	pipeline/load/keys.c \
	pipeline/load/lineage.c \
	pipeline/load/node_types.c \
	pipeline/load/node_types.def \
	pipeline/load/node_types.h \
	pipeline/load/outputs.c \
	pipeline/load/plan.c \
	pipeline/load/problem.c pipeline/load/problem.h \
	pipeline/load/query.c \
	pipeline/load/redirect.c pipeline/load/redirect.h \
	pipeline/load/repeated_keys.c pipeline/load/repeated_keys.h \
	pipeline/load/sharing.c \
	pipeline/load/trace.c \
	pipeline/sinks/blackhole.c \
	pipeline/sinks/clickhouse.c \
	pipeline/sinks/file.c \
	pipeline/sinks/folder.c pipeline/sinks/folder.h \
	pipeline/sinks/otlp.c \
	pipeline/sinks/print.c \
	pipeline/sinks/s3.c \
	pipeline/sinks/sqlite.c \
	pipeline/sinks/sqs.c \
	pipeline/sinks/webhook.c \
	pipeline/sources/dataset/access.c \
	pipeline/sources/dataset/from_dump.c \
	pipeline/sources/dataset/from_node.c \
	pipeline/sources/dataset/order.c pipeline/sources/dataset/order.h \
	pipeline/sources/dataset/source.c pipeline/sources/dataset/source.h \
	pipeline/sources/dataset/watchlist.c pipeline/sources/dataset/watchlist.h \
	pipeline/sources/file.c \
	pipeline/sources/file_feed.c pipeline/sources/file_feed.h \
	pipeline/sources/otlp/inbox.c pipeline/sources/otlp/inbox.h \
	pipeline/sources/otlp/receiver.c pipeline/sources/otlp/receiver.h \
	pipeline/sources/otlp/source.c \
	pipeline/sources/subgraph_entity.c \
	pipeline/transforms/dynamic_table/dynamic_table.c pipeline/transforms/dynamic_table/dynamic_table.h \
	pipeline/transforms/dynamic_table/keys.c pipeline/transforms/dynamic_table/keys.h \
	pipeline/transforms/dynamic_table/persistence.c \
	pipeline/transforms/dynamic_table/sqlite_store.c \
	pipeline/transforms/dynamic_table/store.h \
	pipeline/transforms/dynamic_table/tentative.c pipeline/transforms/dynamic_table/tentative.h \
	pipeline/transforms/handler/handler.c \
	pipeline/transforms/handler/reply_schema.c pipeline/transforms/handler/reply_schema.h \
	pipeline/transforms/operation/distinct.c pipeline/transforms/operation/distinct.h \
	pipeline/transforms/operation/event.c pipeline/transforms/operation/event.h \
	pipeline/transforms/operation/event_plan.c \
	pipeline/transforms/operation/feed.c \
	pipeline/transforms/operation/grouping.c pipeline/transforms/operation/grouping.h \
	pipeline/transforms/operation/hold.c \
	pipeline/transforms/operation/input.c \
	pipeline/transforms/operation/join.c \
	pipeline/transforms/operation/kept.c \
	pipeline/transforms/operation/operation.c \
	pipeline/transforms/operation/output.c \
	pipeline/transforms/operation/over.c \
	pipeline/transforms/operation/pane.c pipeline/transforms/operation/pane.h \
	pipeline/transforms/operation/part.h \
	pipeline/transforms/operation/partition.c pipeline/transforms/operation/partition.h \
	pipeline/transforms/operation/row_key.c pipeline/transforms/operation/row_key.h \
	pipeline/transforms/operation/sessions.c \
	pipeline/transforms/operation/slices.c \
	pipeline/transforms/operation/stage.c pipeline/transforms/operation/stage.h \
	pipeline/transforms/operation/stage_commit.c \
	pipeline/transforms/operation/stage_task.h \
	pipeline/transforms/operation/stage_work.c \
	pipeline/transforms/operation/tally.c pipeline/transforms/operation/tally.h \
	pipeline/transforms/operation/watermark.c pipeline/transforms/operation/watermark.h \
	pipeline/transforms/script/cells.c pipeline/transforms/script/cells.h \
	pipeline/transforms/script/child.c pipeline/transforms/script/child.h \
	pipeline/transforms/script/columns.c \
	pipeline/transforms/script/locate.c \
	pipeline/transforms/script/output.c \
	pipeline/transforms/script/protocol.h \
	pipeline/transforms/script/script.c pipeline/transforms/script/script.h \
	pipeline/transforms/script/typescript.c pipeline/transforms/script/typescript.h \
	pipeline/transforms/sql.c \
	pipeline/transforms/throttle.c

if HAVE_POSTGRES
librunner_a_SOURCES += \
	pipeline/clients/postgres/companion.c pipeline/clients/postgres/companion.h \
	pipeline/clients/postgres/connection.c pipeline/clients/postgres/connection.h \
	pipeline/clients/postgres/copy.c pipeline/clients/postgres/copy.h \
	pipeline/clients/postgres/ledger.c pipeline/clients/postgres/ledger.h \
	pipeline/clients/postgres/ledger_rows.c \
	pipeline/clients/postgres/notes.c pipeline/clients/postgres/notes.h \
	pipeline/clients/postgres/table.c pipeline/clients/postgres/table.h \
	pipeline/clients/postgres/undo.c pipeline/clients/postgres/undo.h \
	pipeline/clients/postgres/writer.c pipeline/clients/postgres/writer.h \
	pipeline/sinks/postgres.c \
	pipeline/sinks/postgres_aggregate.c \
	pipeline/transforms/dynamic_table/postgres_store.c
endif

if HAVE_MYSQL
librunner_a_SOURCES += \
	pipeline/clients/mysql/column.c pipeline/clients/mysql/column.h \
	pipeline/clients/mysql/link.c pipeline/clients/mysql/link.h \
	pipeline/clients/mysql/login.c pipeline/clients/mysql/login.h \
	pipeline/clients/mysql/table.c pipeline/clients/mysql/table.h \
	pipeline/clients/mysql/undo.c pipeline/clients/mysql/undo.h \
	pipeline/clients/mysql/writer.c pipeline/clients/mysql/writer.h \
	pipeline/sinks/mysql.c
endif

if HAVE_KAFKA
librunner_a_SOURCES += \
	pipeline/clients/kafka/backfill.c \
	pipeline/clients/kafka/client.c pipeline/clients/kafka/client.h \
	pipeline/clients/kafka/consumer.c pipeline/clients/kafka/consumer.h \
	pipeline/clients/kafka/group.c \
	pipeline/clients/kafka/offsets.c pipeline/clients/kafka/offsets.h \
	pipeline/clients/kafka/registry.c pipeline/clients/kafka/registry.h \
	pipeline/clients/kafka/schemas.c pipeline/clients/kafka/schemas.h \
	pipeline/sinks/kafka.c \
	pipeline/sources/kafka.c
endif

turbo_shell_SOURCES = \
	shell/catalog.c shell/catalog.h \
	shell/completion.c shell/completion.h \
	shell/console.c shell/console.h \
	shell/database.c shell/database.h \
	shell/execute.c shell/execute.h \
	shell/explain.c shell/explain.h \
	shell/export.c shell/export.h \
	shell/figures.c shell/figures.h \
	shell/init/draft.c shell/init/draft.h \
	shell/init/evm.c \
	shell/init/init.c shell/init/init.h \
	shell/init/solana.c \
	shell/json_schema.c shell/json_schema.h \
	shell/listener.c shell/listener.h \
	shell/log_events.c shell/log_events.h \
	shell/main.c \
	shell/messages.c shell/messages.h \
	shell/metrics.c shell/metrics.h \
	shell/monitor.c shell/monitor.h \
	shell/options.c shell/options.h \
	shell/printer.c shell/printer.h \
	shell/progress.c shell/progress.h \
	shell/progress_bar.c shell/progress_bar.h \
	shell/query.c shell/query.h \
	shell/repl.c shell/repl.h \
	shell/runner.c shell/runner.h \
	shell/statement.c shell/statement.h \
	shell/status.h \
	shell/table.c shell/table.h \
	shell/test/calls.c shell/test/calls.h \
	shell/test/case.c shell/test/case.h \
	shell/test/compare.c shell/test/compare.h \
	shell/test/inputs.c shell/test/inputs.h \
	shell/test/test.c shell/test/test.h \
	shell/test/update.c shell/test/update.h

check_PROGRAMS = \
	tests/unit/allocation_test \
	tests/unit/base_test \
	tests/unit/calendar_test \
	tests/unit/csv_test \
	tests/unit/evm_test \
	tests/unit/exact_test \
	tests/unit/example_test \
	tests/unit/json_test \
	tests/unit/limits_test \
	tests/unit/long_sum_test \
	tests/unit/number_test \
	tests/unit/order_test \
	tests/unit/pattern_test \
	tests/unit/rate_limit_test \
	tests/unit/reader_test \
	tests/unit/solana_test \
	tests/unit/stream_state_test \
	tests/unit/time_format_test \
	tests/unit/url_test \
	tests/unit/value_json_test \
	tests/unit/wide_test

tests_unit_allocation_test_LDFLAGS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc

check_PROGRAMS += tests/functions/declarations

.PHONY: manual
manual: tests/functions/declarations$(EXEEXT)
	cd $(srcdir)/tests && TURBO_BUILD=$(abs_builddir) PYTHONPATH=support python3 -m functions.manual

# turbo-script, which turbo-shell starts to run a script, has its runtime.js compiled in.
script_runtime = pipeline/transforms/script/host/runtime.js
script_sandbox = pipeline/transforms/script/host/sandbox.c pipeline/transforms/script/host/sandbox.h

if HAVE_SCRIPTS
bin_PROGRAMS += turbo-script
check_PROGRAMS += tests/pipelines/sandbox_test
endif
turbo_script_SOURCES = pipeline/transforms/script/host/main.c $(script_sandbox) \
	pipeline/transforms/script/host/strings.c pipeline/transforms/script/host/strings.h
nodist_turbo_script_SOURCES = script_runtime.c
turbo_script_LDADD = $(ext_libraries) $(SCRIPT_LIBS)
tests_pipelines_sandbox_test_SOURCES = tests/pipelines/sandbox_test.c $(script_sandbox)
tests_pipelines_sandbox_test_LDADD = $(SCRIPT_LIBS) $(CMOCKA_LIBS)
dist_noinst_DATA = $(script_runtime)
MOSTLYCLEANFILES = script_runtime.c

script_runtime.c: $(script_runtime)
	$(AM_V_GEN){ echo 'const unsigned char script_runtime[] = {'; \
		od -An -v -tu1 $(srcdir)/$(script_runtime) | sed 's/[0-9][0-9]*/&,/g'; echo '0};'; } >$@

# The fuzz targets, replayed by the tests or, in a build made by tests/fuzz/run, driven by libFuzzer.
fuzz_targets = tests/fuzz/fuzz.c tests/fuzz/fuzz.h tests/fuzz/avro.c \
	tests/fuzz/decoders.c tests/fuzz/files.c tests/fuzz/otlp.c \
	tests/fuzz/grammar.c tests/fuzz/grammar.h tests/fuzz/pipeline.c tests/fuzz/rpc.c \
	tests/fuzz/parquet.c tests/fuzz/sql.c tests/fuzz/text.c
check_PROGRAMS += tests/fuzz/replay
tests_fuzz_replay_SOURCES = tests/fuzz/replay.c $(fuzz_targets)
EXTRA_PROGRAMS = tests/fuzz/fuzzer
tests_fuzz_fuzzer_SOURCES = tests/fuzz/fuzzer.c $(fuzz_targets)
tests_fuzz_fuzzer_LDFLAGS = -fsanitize=fuzzer

# ---- Installing

dist_man_MANS = doc/turbo-shell.1
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = shell/completion/turbo-shell
pkgdata_DATA = pipeline.schema.json
CLEANFILES = pipeline.schema.json *.deb

pipeline.schema.json: turbo-shell$(EXEEXT)
	$(AM_V_GEN)./turbo-shell --json-schema >$@.new && mv $@.new $@

# For find: every file, but for those that running the examples and the tests leaves behind.
own_files = -name '.?*' -prune -o -name node_modules -prune -o -name __pycache__ -prune -o \
	-type f -print
list_manual = cd $(srcdir) && find NEWS *.md doc -name '*.1' -o $(own_files)
refresh_libraries = if test -z "$(DESTDIR)" && test "$$(id -u)" = 0; then /sbin/ldconfig; fi

# ldconfig sees only files named lib*, but lists them by soname, so a bare `.load turbo` finds this.
install-exec-local: turbo.so$(EXEEXT)
	$(MKDIR_P) "$(DESTDIR)$(libdir)"
	$(INSTALL_PROGRAM) turbo.so "$(DESTDIR)$(libdir)/libturbo.so"
	ln -sf libturbo.so "$(DESTDIR)$(libdir)/turbo.so"
	$(refresh_libraries)

install-data-local:
	for file in $$($(list_manual)); do \
		if test -x $(srcdir)/$$file; then mode=755; else mode=644; fi; \
		$(INSTALL) -D -m $$mode $(srcdir)/$$file "$(DESTDIR)$(docdir)/$$file" || exit; \
	done

installcheck-local:
	"$(bindir)/turbo-shell" --version
	"$(bindir)/turbo-shell" -f "$(docdir)/doc/examples/solana/transfers.yaml" --redirect - >/dev/null
	"$${TURBO_SQLITE3:-sqlite3}" :memory: ".load '$(libdir)/turbo'" "SELECT turbo_rewrite('SELECT 1')"

uninstall-local:
	rm -f "$(DESTDIR)$(libdir)/libturbo.so" "$(DESTDIR)$(libdir)/turbo.so"
	for file in $$($(list_manual)); do rm -f "$(DESTDIR)$(docdir)/$$file"; done
	$(refresh_libraries)

# EXTRA_DIST would take tests/ from the build folder too.
dist-hook:
	(cd $(srcdir) && find bootstrap NEWS *.md doc tests $(own_files) | tar -cf - -T -) | \
		tar -xf - -C $(distdir)

# A Debian package of this build. Nothing compiled knows the prefix, so any build will do.
# dpkg-shlibdeps wants a debian/control, if only an empty one.
deb_folder = $(abs_builddir)
deb_work = $(deb_folder)/deb
deb_root = $(deb_work)/debian/$(PACKAGE)

.PHONY: deb
deb: all
	rm -rf "$(deb_work)"
	umask 022 && $(MKDIR_P) "$(deb_root)/DEBIAN" && \
		$(MAKE) $(AM_MAKEFLAGS) install-strip DESTDIR="$(deb_root)" prefix=/usr \
		libdir=/usr/lib/$$(dpkg-architecture -q DEB_HOST_MULTIARCH)
	gzip -9n "$(deb_root)"/usr/share/man/man1/*.1
	echo 'activate-noawait ldconfig' >"$(deb_root)/DEBIAN/triggers"
	cd "$(deb_work)" && touch debian/control && \
	needs=$$(dpkg-shlibdeps -O --warnings=0 "$(deb_root)"/usr/bin/* "$(deb_root)"/usr/lib/*/lib*) && \
	printf '%s\n' >"$(deb_root)/DEBIAN/control" \
		'Package: $(PACKAGE)' \
		'Version: $(VERSION)' \
		"Architecture: $$(dpkg --print-architecture)" \
		"Maintainer: $${DEBFULLNAME:-local build} <$${DEBEMAIL:-root@localhost}>" \
		"Installed-Size: $$(du -sk "$(deb_root)" | cut -f1)" \
		"Depends: $${needs#*=}, libsqlite3-0 (>= 3.40), tzdata" \
		'Recommends: ca-certificates, esbuild, sqlite3' \
		'Section: database' \
		'Priority: optional' \
		'Description: streaming SQL pipelines for blockchain data and logs, on SQLite'
	dpkg-deb --root-owner-group --build "$(deb_root)" "$(deb_folder)"
	rm -rf "$(deb_work)"
