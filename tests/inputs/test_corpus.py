import pytest

import speechgauge as sg

FAST = {"measures": "si_sdr_db", "jobs": 0}


@pytest.fixture
def corpus(wav, voices, noisy, tmp_path):
    """Write three references, and degraded files at 10, 20 and 30 dB SI-SDR."""

    def write(references, degraded):
        for number, (voice, first, second) in enumerate(
            zip(voices, references, degraded, strict=True), 1
        ):
            wav(first, voice)
            wav(second, noisy(voice, voice.samples.std() / 10 ** (number / 2)))
        return tmp_path

    return write


def scores(result):
    return {
        row["id"]: round(row["si_sdr_db"])
        for row in result.rows.dropna(subset="si_sdr_db").to_dict("records")
    }


def test_folders_pair_by_name_whatever_the_extension(corpus):
    folder = corpus(
        ["r/b.flac", "r/s/a.wav", "r/c.v2.WAV"], ["d/b.wav", "d/s/a.flac", "d/c.v2.wav"]
    )
    for stray in ("r/notes.txt", "d/._b.wav", "d/.DS_Store"):
        (folder / stray).write_text("not audio")
    expected = {"b": 10, "s/a": 20, "c.v2": 30}
    for degraded in (folder / "d", f"{folder}/d/**/*"):
        result = sg.score(reference=folder / "r", degraded=degraded, **FAST)
        assert (scores(result), result.failed) == (expected, 0)


def test_a_file_without_a_partner_is_reported(corpus):
    folder = corpus(["r/a.wav", "r/b.wav", "r/c.wav"], ["d/a.wav", "d/x.wav", "d/c.wav"])
    result = sg.score(reference=folder / "r", degraded=folder / "d", **FAST)
    assert scores(result) == {"a": 10, "c": 30}
    assert list(
        result.rows.loc[result.rows["error"].str.contains("no partner", na=False), "id"]
    ) == ["b", "x"]


def test_dns_names_pair_through_a_pattern(corpus):
    numbers = (1, 12, 2)
    folder = corpus(
        [f"r/clean_fileid_{n}.wav" for n in numbers],
        [f"d/book{9 - n}_snr5_fileid_{n}.wav" for n in numbers],
    )
    given = {"reference": folder / "r", "degraded": folder / "d", **FAST}
    assert scores(sg.score(pattern=r"fileid_\d+", **given)) == {
        "fileid_1": 10,
        "fileid_12": 20,
        "fileid_2": 30,
    }
    with pytest.raises(sg.InputError, match="--pattern"):
        sg.score(**given)


def test_a_wav_scp_names_files_and_its_commands_never_run(corpus):
    folder = corpus(["r/a.wav", "r/b.wav", "r/c.wav"], ["x 1.wav", "y.wav", "z.wav"])
    (folder / "wav.scp").write_text(f"b y.wav\na {folder}/x 1.wav\nc touch {folder}/ran |\n")
    result = sg.score(reference=folder / "r", degraded=folder / "wav.scp", **FAST)
    assert scores(result) == {"a": 10, "b": 20}
    assert "never run" in result.rows["error"][2]
    assert not (folder / "ran").exists()


def test_a_list_keeps_its_order_and_columns_and_takes_windows_paths(corpus):
    folder = corpus(["my r/a.wav", "my r/b.wav", "my r/é.wav"], ["d/a.wav", "d/b.wav", "d/é.wav"])
    lines = [
        f"my r\\{name}.wav;d\\{name}.wav;{code};1,5"
        for name, code in zip("éab", ("007", "1", "2"), strict=True)
    ]
    (folder / "list.csv").write_text(
        "\r\n".join(["Reference;Degraded;Code;gain", *lines]), "cp1252"
    )
    rows = sg.score(pairs=folder / "list.csv", **FAST).rows
    assert list(rows["si_sdr_db"].round()) == [30, 10, 20]
    assert (list(rows["Code"]), list(rows["gain"])) == (["007", "1", "2"], [1.5] * 3)


def test_integer_and_stereo_arrays_are_taken_as_they_are(speech):
    whole = (speech.samples * 32768).astype("int16")
    levels = [
        sg.level(x, rate=16_000).rows["active_level_dbov"][0]
        for x in (speech.samples, whole, whole[:, None].repeat(2, 1))
    ]
    assert levels == pytest.approx([levels[0]] * 3)
    with pytest.raises(sg.InputError, match="pass rate="):
        sg.level(whole)
