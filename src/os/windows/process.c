// The environment, and finding programs in it.
#include <stdlib.h>
#include <string.h>

#include "os/file.h"
#include "os/windows/native.h"

void os_environment(struct strings *environment) {
    wchar_t *block = GetEnvironmentStringsW();
    for (const wchar_t *entry = block; entry && *entry; entry += wcslen(entry) + 1)
        strings_add_owned(environment, native_utf8(entry));
    FreeEnvironmentStringsW(block);
}

bool os_is_same_variable(const char *a, const char *b, size_t name_length) {
    return _strnicmp(a, b, name_length) == 0;
}

void os_shell_command(const char *line, struct strings *arguments) {
    wchar_t folder[MAX_PATH] = L"";
    GetSystemDirectoryW(folder, MAX_PATH);
    char *system = native_utf8(folder);
    strings_add_owned(arguments, string_format("%s\\cmd.exe", system));
    strings_add_split(arguments, "/d /s /c", " ");
    strings_add(arguments, line);
    free(system);
}

// Other endings in PATHEXT are documents, which only a shell can open.
static int find_with_ending(const char *name, char **path) {
    static const char *const endings[] = {".com", ".exe", ".bat", ".cmd"};
    const char *dot = strrchr(name, '.');
    struct os_file_info info;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        *path = string_format("%s%s", name, dot && !_stricmp(dot, endings[i]) ? "" : endings[i]);
        // cmd.exe would take a forward slash for an option.
        for (char *slash = *path; (slash = strchr(slash, '/'));)
            *slash = '\\';

        // Not os_file_info, which cannot follow the aliases of the Microsoft Store's programs.
        wchar_t *wide = native_wide(*path);
        DWORD attributes = GetFileAttributesW(wide);
        free(wide);
        if (attributes != INVALID_FILE_ATTRIBUTES && !(attributes & FILE_ATTRIBUTE_DIRECTORY))
            return 0;
        free(*path);
    }

    *path = NULL;
    if (os_file_info(name, &info) < 0)
        return UV_ENOENT;
    return info.is_folder ? UV_EISDIR : OS_NO_PROGRAM;
}

// As in PowerShell, the current folder is not searched.
int os_find_program(const char *name, const struct strings *environment, char **path) {
    *path = NULL;
    if (strpbrk(name, "/\\:"))
        return find_with_ending(name, path);

    struct strings folders = {0};
    if (!environment && getenv("PATH"))
        strings_add_split(&folders, getenv("PATH"), ";\"");
    for (size_t i = 0; environment && *name && i < environment->count; i++)
        if (os_is_same_variable(environment->items[i], "PATH=", strlen("PATH=")))
            strings_add_split(&folders, environment->items[i] + strlen("PATH="), ";\"");

    for (size_t i = 0; i < folders.count && !*path; i++) {
        char *candidate = string_format("%s\\%s", folders.items[i], name);
        find_with_ending(candidate, path);
        free(candidate);
    }

    strings_free(&folders);
    return *path ? 0 : UV_ENOENT;
}
