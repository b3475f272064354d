// The columns that a handler's replies are read as: those of its input as `schema_override` changes
// them, then the new ones in the order of their names, then `_gs_op`.
//
// Published pipelines select columns that only the endpoint knows of. So a column that a query
// downstream reads, and that nothing declares, is added as text.
#pragma once

#include "pipeline/connector/node.h"

typedef VECTOR(size_t) UndeclaredColumns; // as indexes into the schema

// For `plan`: sets the node's schema. `override` may be NULL.
bool reply_schema_plan(Node *node, const Config *override, UndeclaredColumns *undeclared,
                       Error *error);
