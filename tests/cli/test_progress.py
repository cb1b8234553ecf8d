from zerojax.cli.progress import progress_display


def rows(**last):
    """A run of four iterations, of ten seconds each."""
    for n in range(1, 5):
        row = {"iteration": n, "seconds": 10 * n, "progress": n / 4, "frames_per_second": 1}
        yield row | last if n == 4 else row


def test_a_later_run_is_logged_as_if_it_were_the_first(capsys):
    with progress_display("random") as show:
        for row in [*rows(eval_return=7), *rows(eval_return=7)]:
            show(row)
    lines = capsys.readouterr().err.splitlines()
    assert [line.split()[0] for line in lines[:3]] == ["25%", "75%", "100%"]
    assert lines[2].endswith("return 7")
    assert lines[3:] == lines[:3]
