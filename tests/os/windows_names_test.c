// Windows' command lines and paths, which every system must read and write alike.
#include <stdlib.h>

#include "base/parse/parse.h"
#include "os/pattern.h"
#include "support/unit.h"

// `words` are parted by ~, and the first is the program's path.
static void assert_line(const char *words, const char *wanted) {
    struct strings arguments = {0};
    strings_add_split(&arguments, words, "~");
    char *line = command_line_make(arguments.items[0], &arguments);
    assert_string_equal(line ? line : "refused", wanted);
    free(line);
    strings_free(&arguments);
}

TEST(backslashes_are_doubled_only_before_a_quote) {
    assert_line("C:\\a b\\x.exe~plain~C:\\dir\\", "\"C:\\a b\\x.exe\" plain C:\\dir\\");
    assert_line("x~C:\\a b\\", "\"x\" \"C:\\a b\\\\\"");
    assert_line("x~say \"hi\"~\\\"", "\"x\" \"say \\\"hi\\\"\" \"\\\\\\\"\"");
}

TEST(the_shell_gets_its_script_as_it_was_typed) {
    assert_line("C:\\CMD.EXE~/C~echo \"a b\" & dir", "\"C:\\CMD.EXE\" /C \"echo \"a b\" & dir\"");
}

TEST(an_argument_of_a_batch_file_cannot_become_a_command) {
    assert_line("my run.BAT~a&b~c", "cmd.exe /d /v:off /s /c \"\"my run.BAT\" \"a&b\" c\"");
    assert_line("run.cmd~\"&calc", "refused");
    assert_line("run.cmd~%PATH%", "refused");
    assert_line("run.cmd~a\nb", "refused");
}

TEST(a_program_is_known_by_its_name_on_any_system) {
    assert_string_equal(program_name("C:\\bin/x\\Ollama.EXE").text, "ollama");
    assert_string_equal(program_name("./Ollama").text, "Ollama");
    assert_string_equal(path_basename("models\\m.gguf"), "m.gguf");
    assert_string_equal(path_basename("/models/a\\b"), "a\\b");
}

TEST(a_backslash_in_brackets_is_itself) {
    struct error error;
    struct pattern *pattern = pattern_compile("[/\\]Users[/\\]([^/\\ ]+)", &error);
    assert_non_null(pattern);
    char *name = pattern_capture(pattern, "C:\\Users\\ann\\m.gguf");
    assert_string_equal(name, "ann");
    free(name);
    pattern_free(pattern);
}

int run_windows_names_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(backslashes_are_doubled_only_before_a_quote),
        cmocka_unit_test(the_shell_gets_its_script_as_it_was_typed),
        cmocka_unit_test(an_argument_of_a_batch_file_cannot_become_a_command),
        cmocka_unit_test(a_program_is_known_by_its_name_on_any_system),
        cmocka_unit_test(a_backslash_in_brackets_is_itself),
    };
    return cmocka_run_group_tests_name("Windows' names", tests, NULL, NULL);
}
