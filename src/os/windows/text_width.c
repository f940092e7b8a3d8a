#include "os/terminal.h"

#include "os/windows/native.h"

size_t os_character_width(uint32_t code) {
    // Windows has types only for 16-bit characters. Most of the others are emoji and ideographs.
    if (code > 0xFFFF)
        return 2;

    WCHAR character = (WCHAR)code;
    WORD type = 0;
    GetStringTypeW(CT_CTYPE3, &character, 1, &type);
    if (type & C3_HALFWIDTH)
        return 1;
    if (type & C3_NONSPACING)
        return 0;
    return type & (C3_FULLWIDTH | C3_IDEOGRAPH | C3_HIRAGANA | C3_KATAKANA) ? 2 : 1;
}
