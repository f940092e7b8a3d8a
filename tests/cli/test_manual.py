"""The man page and the completions, through the programs that read them."""

import re
import shlex
import shutil
import subprocess

import pytest
from support.program import BUILD, infermeter, wait_until

SUBCOMMANDS = re.findall(r"^  (\w+)  ", infermeter("--help").stdout, re.MULTILINE)


def needs(program):
    return pytest.mark.skipif(
        not shutil.which(program), reason=f"needs {program}; .ci/packages runs these"
    )


def options_of(subcommand):
    text = infermeter(subcommand, "--help").stdout.split("Examples:")[0]
    return set(re.findall(r"^ {2}(?:-\w,| {3}) (--[\w-]+)", text, re.MULTILINE))


def generated(home, kind, name="script"):
    infermeter("generate", kind, "-o", home / name)
    return home / name


@needs("mandoc")
def test_the_man_page_is_sound_and_has_every_option(home):
    page = generated(home, "man")
    lint = subprocess.run(["mandoc", "-Tlint", "-Wwarning", page], capture_output=True, text=True)
    assert [line for line in lint.stdout.splitlines() if "date" not in line] == []
    text = re.sub(".\b", "", subprocess.check_output(["mandoc", "-Tascii", page], text=True))
    for name in SUBCOMMANDS:
        assert f"INFERMETER {name.upper()}" in text
        assert options_of(name) <= set(re.findall(r"--[\w-]+", text))
    assert "--phase prefill='^Prompt' --phase decode='^Answer' \\\n" in text


def offered_by_fish(home, line):
    script = f"source {generated(home, 'fish')}; complete -C {shlex.quote(line)}"
    env = {"HOME": str(home), "PATH": f"{BUILD}:/usr/bin:/bin"}
    rows = subprocess.check_output(["fish", "-c", script], text=True, cwd=home, env=env)
    return {row.split("\t")[0] for row in rows.splitlines()}


def offered_by_bash(home, line):
    words = [*re.findall(r"=|[^ =]+", line), *([""] if line.endswith(" ") else [])]
    script = (
        f"source {generated(home, 'bash')}; compopt() {{ :; }}; COMP_WORDS=({shlex.join(words)});"
        f"COMP_CWORD={len(words) - 1}; _infermeter infermeter '{words[-1]}'; echo ${{COMPREPLY[*]}}"
    )
    return set(subprocess.check_output(["bash", "-c", script], text=True, cwd=home).split())


@pytest.mark.parametrize(
    "offered", [offered_by_bash, pytest.param(offered_by_fish, marks=needs("fish"))]
)
def test_every_subcommand_option_and_format_is_offered(home, offered):
    assert set(SUBCOMMANDS) <= offered(home, "infermeter ")
    for name in SUBCOMMANDS:
        assert offered(home, f"infermeter {name} --") == options_of(name) | {"--help"}
    for words in "report --format", "compare --format", "run --engine":
        said = infermeter(*words.split(), "?", ".", code=None, cwd=home).stderr
        named = re.split(r"one of|takes", said)[-1].split(", not")[0]
        assert offered(home, f"infermeter {words} ") == set(re.findall(r"[\w.-]+", named)) - {"or"}


TYPED = {
    "infermeter rep": "infermeter report",
    "infermeter run --label a=b --inter": "infermeter run --label a=b --interval",
    "infermeter run --lock-clocks=cpu --evi": "infermeter run --lock-clocks=cpu --evict",
    "infermeter run --env A= --as-r": "infermeter run --env A= --as-root",
    "infermeter run -o fol": "infermeter run -o folder/",
    "infermeter report -f perf": "infermeter report -f perfetto",
    "infermeter run -q -- whoam": "infermeter run -q -- whoami",
    "infermeter run -- cat mod": "infermeter run -- cat model.gguf",
    "infermeter sweep -L a 1,2 soak --dura": "infermeter sweep -L a 1,2 soak --duration",
    "infermeter generate zs": "infermeter generate zsh",
}
SHELLS = {
    "bash": "bash --rcfile <(echo '. /usr/share/bash-completion/bash_completion; . ./script')",
    "zsh": "zsh",
    "fish": "fish -C 'source script; set fish_autosuggestion_enabled 0'",
}


@needs("tmux")
@needs("zsh")
@needs("fish")
@pytest.mark.parametrize("shell", SHELLS)
def test_the_tab_key(home, shell):
    (home / "folder").mkdir()
    for name in "fold.txt", "model.gguf":
        (home / name).touch()
    generated(home, shell, "_infermeter" if shell == "zsh" else "script")
    (home / ".zshrc").write_text("fpath+=(~); autoload compinit; compinit -u; bindkey -e")
    (home / ".local/share/fish/generated_completions").mkdir(parents=True)
    env = {"HOME": str(home), "PATH": f"{BUILD}:/usr/bin:/bin", "SHELL": "/bin/bash"}

    def tmux(*args):
        command = ["tmux", "-f", "/dev/null", "-S", home / "tmux", *args]
        return subprocess.check_output(command, text=True, cwd=home, env=env)

    tmux("new-session", "-d", "-x", "200", f"HISTFILE= exec {SHELLS[shell]}")
    try:
        wait_until(lambda: tmux("capture-pane", "-p").strip())
        for typed, completed in TYPED.items():
            tmux("send-keys", "C-u", typed, "Tab")
            wait_until(lambda completed=completed: completed in tmux("capture-pane", "-p"))
    finally:
        subprocess.run(["kill", "-KILL", tmux("display", "-p", "#{pane_pid}").strip()])


@needs("zsh")
def test_the_zsh_script_can_also_be_sourced(home):
    script = f"autoload compinit; compinit -uD; source {generated(home, 'zsh')}"
    said = subprocess.check_output(["zsh", "-fec", f"{script}; echo $_comps[infermeter]"])
    assert said == b"_infermeter\n"
