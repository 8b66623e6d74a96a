import pytest

from reingest.drift.shell import code_lines


@pytest.mark.parametrize(
    "script",
    [
        "#!/bin/{}",
        "#SBATCH --nodes={}",
        "echo '# {}'",
        'echo "a # {}"',
        'echo "a\n# {}\n"',
        "echo 'a\\'\necho '\n# {}\n'",
        "echo $'it\\'s\n# {}\n'",
        "echo 'a$'\necho '\n# {}\n'",
        'echo "\\"\n# {}\n"',
        'echo "$(echo "a # {}")"',
        "echo `echo a` 'b # {}'",
        "echo a#{}",
        "echo a\\ #{}",
        "echo a\\\n#{}",
        "echo $# {}",
        "echo ${{#name}} {}",
        "echo ${{name:- #{}}}",
        "echo $(date)#{}",
        "echo $((16#{}))",
        "cat <<EOF\n# {}\nEOF",
        "cat <<'END' | tee a # note\n# {}\nEND",
        "cat <<EOF\n  EOF\n# {}\nEOF",
        "cat <<A <<B\nA\n# {}\nB",
        "cat <<EOF \\\n  > file\n# {}\nEOF",
        'x="$(cat <<EOF\n# {}\nEOF\n)"',
        'echo "$(case a in a) echo " # {}";; esac)"',
        "echo 'never closed\n# {}",
    ],
)
def test_a_hash_that_starts_no_comment(script):
    assert code_lines(script.format("1")) != code_lines(script.format("2"))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("a \\\n--b", "a \\\n\n--b"),
        ("a \\\n--b", "a \\\n# note\n--b"),
        ("a \\\n--b", "a \\ \n--b"),
        ("a\\\nb", "a\\\n b"),
        ("a \\\nb", "a\\\nb"),
        ("echo 'a  b'", "echo 'a b'"),
        ("cat <<E\n a\nE", "cat <<E\n  a\nE"),
        ("cat <<E\na\nE", "cat <<E\na\n\nE"),
        ("echo a\n", "echo a\r\n"),
    ],
)
def test_white_space_that_the_shell_heeds(one, other):
    assert code_lines(one) != code_lines(other)


@pytest.mark.parametrize(
    "line",
    [
        "echo a",
        "echo $((1 << 2))",
        "((x <<= 1))",
        "cat <<< word",
        "cat <<-EOF\n\tit's\n\tEOF",
        "x=$(\n# it's\ndate)",
        "case $a in b) c ;; esac",
        'echo "${a:-"b"}" "it\'s"',
    ],
)
def test_comments_and_layout_around_a_line(line):
    assert code_lines(f"# don't\n  {line}\n\n\tnext   word # it's\n") == [
        *code_lines(line),
        "next word",
    ]
