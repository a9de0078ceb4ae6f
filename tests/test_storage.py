import errno
import io
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sigkit import InputError, storage


def write(folder, text, **options):
    with storage.whole_folder(folder, **options) as scratch:
        (scratch / "part").mkdir()
        (scratch / "part" / "a.txt").write_text(text)
        (scratch / "b.txt").write_text(text)
        storage.write_manifest(scratch)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_results_are_replaced_only_when_asked(tmp_path):
    write(tmp_path, "first")
    with pytest.raises(InputError, match="already holds results"):
        write(tmp_path, "second")
    assert (tmp_path / "b.txt").read_text() == "first"
    write(tmp_path, "second", overwrite=True)
    assert (tmp_path / "part" / "a.txt").read_text() == "second"
    assert sorted(contents(tmp_path)) == ["b.txt", "manifest.json", "part/a.txt"]


def test_other_files_in_the_folder_stay(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write(tmp_path, "first")
    write(tmp_path, "second", overwrite=True)
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["b.txt", "part/notes.txt", "manifest.json"])
def test_a_users_file_is_never_replaced(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        write(tmp_path, "new", overwrite=True)
    assert contents(tmp_path) == {name: "mine"}


def test_a_file_added_among_results_blocks_overwriting(tmp_path):
    write(tmp_path, "first")
    (tmp_path / "part" / "figure.svg").write_text("mine")
    with pytest.raises(InputError, match=r"part/figure\.svg"):
        write(tmp_path, "second", overwrite=True)


def test_a_failure_leaves_no_new_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), storage.whole_folder(tmp_path / "out") as scratch:
        (scratch / "half.txt").write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("failing", range(6))
def test_a_failure_at_any_move_restores_the_earlier_results(tmp_path, monkeypatch, failing):
    write(tmp_path, "first")
    before, moves, rename = contents(tmp_path), iter(range(100)), Path.rename

    def flaky(source, target):
        if next(moves) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", flaky)
    with pytest.raises(OSError, match="No space"):
        write(tmp_path, "second", overwrite=True)
    assert contents(tmp_path) == before


def test_a_second_writer_is_refused(tmp_path):
    with storage.whole_folder(tmp_path) as scratch:
        (scratch / "b.txt").write_text("first")
        with pytest.raises(InputError, match="Another run"):
            write(tmp_path, "second")
    assert contents(tmp_path) == {"b.txt": "first"}


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format_version": 999}')
    with pytest.raises(InputError, match="Upgrade"):
        storage.read_manifest(tmp_path)


def test_formulas_stay_text_in_labels_and_cells():
    table = pd.DataFrame({"=1+1": ["@x", "+"], "n": [-1, 2]}, index=["-a", "b"])
    assert storage.tsv_text(table) == "\t'=1+1\tn\n'-a\t'@x\t-1\nb\t+\t2\n"


@given(st.lists(st.text("'=+-@ab", max_size=4), min_size=1, max_size=5))
def test_escaping_labels_can_be_undone(names):
    assert list(storage.from_text(storage.as_text(pd.Index(names)))) == names


@pytest.mark.parametrize("cells", [[[1, 2], [3, 2**40]], [[0.1, float("nan")], [1e-300, 1 / 3]]])
def test_a_matrix_reads_back_exactly_whatever_its_labels_hold(cells):
    table = pd.DataFrame(cells, pd.Index(["a\tb", 'c"\nd'], name="row"), ["é,", "f\tg"])
    read = pd.read_csv(io.StringIO(storage.tsv_text(table)), sep="\t", index_col=0)
    pd.testing.assert_frame_equal(read, table, check_exact=True)
