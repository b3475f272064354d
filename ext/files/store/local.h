// The local store: files, folders and pipes, with "-" for standard input and output.
#pragma once

#include "ext/files/store/store.h"

extern const Store local_store;

bool local_list(Listing *listing, const char *path, FileFormat format, Arena *arena, Error *error);
bool local_list_folder(Listing *listing, const char *folder, Arena *arena, Error *error);
bool local_look_at(const char *path, ListedFile *file);
uint64_t local_birth_of(const char *path);
