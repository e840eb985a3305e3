import os
import random
import resource
import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hub4.commands import main
from recipes.engine import code, fingerprints
from recipes.engine import workers as engine
from recipes.engine.cache import Cache, Entry
from recipes.engine.fingerprints import fingerprint, key_of
from recipes.engine.records import paths_in
from recipes.engine.resident import resident
from recipes.engine.timing import untimed, working_time
from recipes.engine.workers import Workers
from recipes.pipeline import transcribe
from recipes.recognisers.gmm.tasks import Decoding
from recipes.segmenters import GmmSegmenter, Segmenting
from scoring.files import InputError, read_text
from scoring.formats.ctm import Word
from segmenter import Segment, Settings


def test_values_come_back_with_their_types_and_layouts(tmp_path):
    arrays = [np.arange(6.0).reshape(2, 3).T, np.arange(9, dtype=np.int16)[::2], np.zeros((0, 39)), np.array(True)]
    arrays.append(np.array([(1, 2.5)], [("word", "i4"), ("score", "f4")]))
    plain = {(1, "é"): [None, Word("a", "1", 0.1, 0.2, "x"), Segment(0, float("inf"), "music"), Settings()]}
    Cache(tmp_path).put("stage", "key", Entry((arrays, plain, np.float32(0.1)), 1.5))
    (stored, same, scalar), seconds = Cache(tmp_path).get("stage", "key")
    assert (same, type(same[1, "é"][1]), seconds) == (plain, Word, 1.5)
    assert (scalar, type(scalar)) == (np.float32(0.1), np.float32)
    for one, other in zip(arrays, stored, strict=True):
        np.testing.assert_array_equal(one, other, strict=True)
    assert np.isfortran(stored[0])


def test_an_entry_that_is_damaged_anywhere_or_cut_anywhere_is_a_miss(tmp_path):
    cache = Cache(tmp_path)
    cache.put("stage", "key", Entry([np.arange(5), "word"], 0.0))
    (path,) = tmp_path.glob("stage/*")
    whole = path.read_bytes()
    for place in range(len(whole)):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :]):
            path.write_bytes(damaged)
            assert cache.get("stage", "key") is None
    path.with_stem("other").write_bytes(whole)
    assert cache.get("stage", "other") is None


def test_damage_shows_in_an_entry_so_large_that_its_pages_are_summed(tmp_path, monkeypatch):
    monkeypatch.setattr("recipes.engine.cache._SUMMED", 10_000)
    cache, values = Cache(tmp_path), np.arange(3000)
    cache.put("stage", "key", Entry(values, 0.0))
    assert np.array_equal(cache.get("stage", "key").value, values)
    (path,) = tmp_path.glob("stage/*")
    whole = path.read_bytes()
    flipped = [whole[:n] + bytes([whole[n] ^ 4]) + whole[n + 1 :] for n in range(0, len(whole), 255)]
    swapped = whole[:4096] + whole[8192:12288] + whole[4096:8192] + whole[12288:]
    for damaged in (*flipped, swapped, whole[:16384]):
        path.write_bytes(damaged)
        assert cache.get("stage", "key") is None


def test_work_done_together_is_not_stored_if_its_input_changed_meanwhile(tmp_path, monkeypatch):
    monkeypatch.setattr("recipes.engine.workers.key_if_ours", key_of)

    def edit(paths):
        for path in paths:
            if path.name == "edited":
                path.write_text("after")
            yield path.read_text()

    for name in ("edited", "still"):
        (tmp_path / name).write_text(name)
    workers = Workers(1, cache=tmp_path / "cache")
    assert workers.together("stage", edit, [tmp_path / "edited", tmp_path / "still"]) == ["after", "still"]
    assert workers.cache.usage()["stage"][0] == 1


def test_readers_see_a_whole_entry_while_others_write_it(tmp_path):
    cache, values = Cache(tmp_path), np.arange(200_000)
    cache.put("stage", "key", Entry(values, 0.0))

    def use(_):
        return cache.put("stage", "key", Entry(values, 0.0)) and np.array_equal(cache.get("stage", "key").value, values)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(use, range(40)))


def test_a_write_that_fails_midway_keeps_the_old_entry_and_leaves_nothing(tmp_path):
    cache, limits = Cache(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    cache.put("stage", "key", Entry("old", 0.0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        stored = cache.put("stage", "key", Entry(np.zeros(10_000), 0.0))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (stored, cache.get("stage", "key").value, len(list(tmp_path.glob("stage/*")))) == (False, "old", 1)


def test_an_edit_is_seen_even_with_the_same_size_and_time(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprints, "_SETTLED", 20_000_000)
    path = tmp_path / "input.txt"
    with Workers(1, cache=tmp_path / "cache") as workers:
        for text in ("one", "two", "one"):
            path.write_text(text)
            os.utime(path, (0, 0))
            assert list(workers.map("read", read_text, [(path,)])) == [text]
            time.sleep(0.03)
            assert list(workers.map("read", read_text, [(path,)])) == [text]
    assert (workers.times["read"].tasks, workers.times["read"].cached) == (6, 4)


def test_a_result_is_not_kept_if_its_input_changed_while_it_was_made(tmp_path, monkeypatch):
    path = tmp_path / "input.txt"
    path.write_text("old")
    monkeypatch.setattr(Cache, "get", lambda *_: path.write_text("new") and None)  # between the key and the work
    assert list(Workers(1, cache=tmp_path / "cache").map("read", read_text, [(path,)])) == ["new"]
    assert Cache(tmp_path / "cache").usage() == {}


def test_a_path_in_a_cached_result_is_where_the_file_is_now(tmp_path):
    with Workers(1, cache=tmp_path / "cache") as workers:
        for path in (tmp_path / "here.arpa", tmp_path / "moved.arpa"):
            path.write_text("the same")
            assert list(workers.map("name", paths_in, [([1, path],)])) == [[path]]
    assert workers.times["name"].cached == 1


def test_a_folder_stands_for_its_files_and_their_names_through_links(tmp_path, monkeypatch):
    for name in ("model", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "model" / "link").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(ValueError, match="leads out of"):
        fingerprint(tmp_path / "model")
    monkeypatch.setenv("HUB4_ALLOW", str(tmp_path / "elsewhere"))
    seen = [fingerprint(tmp_path / "model")]
    for text in ("1", "2"):
        (tmp_path / "elsewhere" / "a").write_text(text)
        seen.append(fingerprint(tmp_path / "model"))
    (tmp_path / "elsewhere" / "a").rename(tmp_path / "elsewhere" / "b")
    assert len({*seen, fingerprint(tmp_path / "model")}) == 4


@pytest.fixture
def installed_copy(tmp_path, monkeypatch):
    """Keys are made from a copy of the packages. Calling it forgets what was read, as a new process would."""
    for package in code.PACKAGES:
        shutil.copytree(
            code._ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__", "systems")
        )

    def restart():
        monkeypatch.setattr(code, "_STARTED", time.time_ns())
        for remembered in (code.code_hash, code.shipped_files, code._reached, code._mentioned, code._module):
            remembered.cache_clear()

    monkeypatch.setattr(code, "_ROOT", tmp_path)
    restart()
    yield restart
    restart()


def test_a_key_follows_the_code_and_the_shipped_models_that_a_stage_can_reach(tmp_path, installed_copy):
    def keys():
        installed_copy()
        return key_of(Segmenting.run, GmmSegmenter()), key_of(Decoding.run, ())

    def changed_by(name, old, new):
        before, content = keys(), (tmp_path / name).read_bytes()
        assert old in content
        (tmp_path / name).write_bytes(content.replace(old, new))
        return [then != now for then, now in zip(before, keys(), strict=True)]

    assert changed_by("scoring/report.py", b":\n", b":  # a comment\n") == [False, False]
    assert changed_by("recipes/library/demo.toml", b"\n", b"\n\n") == [False, False]
    assert changed_by("recipes/models/pronouncing.py", b"from their spelling", b"by guess") == [False, False]
    assert changed_by("recipes/models/pronouncing.py", b"ngo's", b"ngos") == [False, True]
    assert changed_by("recognizer/search/viterbi.py", b"    return ", b"    return +") == [False, True]
    assert changed_by("segmenter/viterbi.py", b"    return ", b"    return +") == [True, False]
    assert changed_by("segmenter/models/default/segmenter.safetensors", b"dtype", b"DTYPE") == [True, False]
    assert changed_by("recognizer/front_end/spectra.py", b"import numpy as np", b"import cupy as np")[0]


@pytest.mark.parametrize("system", ["classic", "small"])
def test_every_function_that_a_stage_calls_is_in_its_key(monkeypatch, small_corpus, small_system, system):
    """Python's own profiler is the referee of what the source is said to reach."""
    unreached, timed = set(), engine._timed

    def watched(function, arguments):
        called = set()
        sys.setprofile(lambda frame, *_: called.add((frame.f_globals.get("__name__", ""), frame.f_code.co_qualname)))
        try:
            return timed(function, arguments)
        finally:
            sys.setprofile(None)
            reached = code._reached(tuple(fingerprints._key_and_targets(function, arguments)[1]))
            for module, name in called:
                is_stage = module.startswith(code.PACKAGES) and not module.startswith("recipes.engine")
                if is_stage and module != "scoring.kernels" and not name.startswith(("<", "__create_fn__")):
                    unreached.update(
                        {f"{module}.{name.partition('.')[0]}"} - {f"{module}.{n}" for n in reached.get(module, ())}
                    )

    task = (small_corpus / "call.wav", small_system if system == "small" else system)
    words = transcribe(*task).words  # so that nothing is imported or compiled under the profiler
    monkeypatch.setattr(engine, "_timed", watched)
    assert transcribe(*task).words == words != []
    assert unreached == set()


def test_code_that_was_edited_after_the_start_is_not_taken_for_what_is_running(tmp_path, installed_copy):
    time.sleep(0.02)
    (tmp_path / "scoring/files.py").touch()
    during = key_of(read_text, ())
    installed_copy()
    assert key_of(read_text, ()) != during


def test_the_seed_models_and_the_recognisers_count_as_the_pipelines():
    assert "recipes.recognisers.gmm.tasks" in code.source_hashes("recipes.pipeline")
    assert any((path / "cmudict-en-us.dict").exists() for path in code.shipped_files("recipes.recognisers.gmm.tasks"))


def test_a_resident_model_is_loaded_again_when_its_file_changes(tmp_path):
    loads, path = [], tmp_path / "model"
    load = resident(keep=1)(lambda file: loads.append(file) or file.read_text())
    for text in ("a", "a", "b"):
        path.write_text(text)
        assert load(path) == text
    assert len(loads) == 2


def test_results_come_in_order_and_others_code_is_never_cached(tmp_path):
    def slowly(number):
        time.sleep(random.Random(number).random() / 200)
        return number, threading.get_ident()

    with Workers(2, cache=tmp_path) as workers:
        numbers, threads = zip(*workers.map("own", slowly, zip(range(40))), strict=True)
        assert workers.step("own", lambda _, number: number, 7) == 7
    assert (numbers, len(set(threads)), list(tmp_path.iterdir())) == (tuple(range(40)), 2, [])


def test_bad_input_stops_the_map_or_is_yielded_and_is_never_cached(tmp_path):
    (tmp_path / "good").write_text("words")
    (tmp_path / "bad").write_bytes(b"\xff")
    tasks = [(tmp_path / name,) for name in ("bad", "absent", "good")]
    with Workers(1, cache=tmp_path / "cache") as workers:
        results = list(workers.map("read", read_text, tasks, keep_going=True))
        with pytest.raises(InputError, match="bad:1: not UTF-8"):
            list(workers.map("read", read_text, tasks))
    assert list(map(type, results)) == [InputError, FileNotFoundError, str]
    assert workers.cache.usage()["read"][0] == 1


def test_loading_is_left_out_of_a_stages_time():
    before, spent = working_time(), time.thread_time()
    with untimed(), untimed():
        while time.thread_time() < spent + 0.05:
            pass
    assert 0 <= working_time() - before < 0.025


def test_the_user_sees_and_clears_entries_and_no_other_file(tmp_path, capsys):
    def cache(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["cache", "--cache", str(tmp_path), *arguments])
        return stop.value.code or " ".join(capsys.readouterr().out.split())

    for stage in ("first pass", "segment"):
        Cache(tmp_path).put(stage, "key", Entry(np.zeros(125_000), 0.0))
    (tmp_path / "segment" / "mine.txt").write_text("kept")
    assert "first-pass 1 entries 1.0 MB segment 1 entries 1.0 MB total 2 entries 2.0 MB" in cache()
    assert "Removed 1.0 MB" in cache("--clear", "--stage", "first pass")
    assert "there is no stage '..'; there are: segment" in cache("--clear", "--stage", "..")
    assert "Removed 1.0 MB" in cache("--clear")
    assert [path.name for path in tmp_path.glob("*/*")] == ["mine.txt"]


def test_pruning_keeps_what_was_used_last(tmp_path):
    cache = Cache(tmp_path)
    for age, key in enumerate("abc"):
        cache.put("stage", key, Entry(key, 0.0))
        os.utime(next(tmp_path.glob(f"stage/{key}.*")), (age, age))
    cache.get("stage", "a")
    cache.clear("stage", keep=1)
    assert [key for key in "abc" if cache.get("stage", key)] == ["a"]
