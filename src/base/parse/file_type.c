// Recognises files that are not text by their first bytes.
#include "base/parse/parse.h"

#include <string.h>

#define UTF_16                                                                                     \
    "this is not UTF-8 text but UTF-16, as PowerShell's > and Excel's \"Unicode Text\" write it; " \
    "save it as UTF-8, or convert it with `iconv -f UTF-16 -t UTF-8`"
#define WORKBOOK "this is a spreadsheet's workbook; save its sheet as CSV in UTF-8"

static const char *const SIGNATURES[][2] = {
    {"\x1f\x8b", "this file is compressed with gzip; unpack it with `gunzip -k`"},
    {"\x28\xb5\x2f\xfd", "this file is compressed with Zstandard; unpack it with `zstd -d`"},
    {"\3757zXZ", "this file is compressed with xz; unpack it with `xz -dk`"},
    {"BZh9", "this file is compressed with bzip2; unpack it with `bunzip2 -k`"},
    {"7z\xbc\xaf", "this is a compressed 7-Zip archive; unpack it, and name a file inside"},
    {"PK\3\4", "this is a compressed zip archive; unpack it, and name a file inside"},
    {"\xd0\xcf\x11\xe0", WORKBOOK},
    {"PAR1\x15", "this is a Parquet file; convert it to CSV or JSON Lines, as with pandas"},
    {"ARROW1", "this is an Arrow file; convert it to CSV or JSON Lines, as with pandas"},
    {"\xff\xff\xff\xff", "this is an Arrow file; convert it to CSV or JSON Lines, as with pandas"},
    {"SQLite format 3", "this is an SQLite database; export its table as CSV"},
    {"\xff\xfe", UTF_16},
    {"\xfe\xff", UTF_16},
    {"version https://git-lfs", "this is a Git LFS pointer; fetch the file with `git lfs pull`"},
    {"<!DOCTYPE html", "this is a web page; download the raw file instead"},
    {"<!doctype html", "this is a web page; download the raw file instead"},
};

// An .xlsx or .ods file is a zip archive, whose first member tells it from other archives.
static bool is_zipped_workbook(const char *bytes, size_t length) {

    enum { NAME_AT = 30, LONGEST_MEMBER = 15 };
    if (length < NAME_AT + LONGEST_MEMBER || memcmp(bytes, "PK\3\4", 4) != 0)
        return false;
    return string_starts_any(bytes + NAME_AT, "[Content_Types] _rels/ docProps/ xl/ mimetype");
}

const char *file_type_refusal(const char *bytes, size_t length) {
    if (is_zipped_workbook(bytes, length))
        return WORKBOOK " (an .xlsx or .ods file is a zip archive)";
    for (size_t i = 0; i < COUNT_OF(SIGNATURES); i++) {
        size_t size = strlen(SIGNATURES[i][0]);
        if (length >= size && memcmp(bytes, SIGNATURES[i][0], size) == 0)
            return SIGNATURES[i][1];
    }

    // Without a byte order mark, UTF-16 shows as a NUL in every other byte.
    bool alternates = length >= 6;
    for (size_t i = 1; alternates && i < 6; i++)
        alternates = !bytes[i] != !bytes[i - 1];
    return alternates ? UTF_16 : NULL;
}
