import os
import sys
import time

from wellworn.cli import shared

BAR_WIDTH, PAUSE_SECONDS = 30, 0.4


def demo() -> None:
    """Watch an agent learn tasks faster and faster, then get its library and a report."""
    import webbrowser

    from wellworn.cli import demo_curriculum as maps
    from wellworn.cli import demo_rooms as rooms
    from wellworn.comparing import compare
    from wellworn.library import Library

    watched, folder, tasks = sys.stdout.isatty(), rooms.new_folder(), rooms.family()
    print(
        f"An agent learns {rooms.TASKS} tasks in the same rooms, each with a hidden goal of its own.\n"
        f"Regret is the return lost against a perfect agent in {rooms.EPISODES} episodes.",
        flush=True,
    )
    shared.announce_compiling()
    best = [rooms.best_return(make()) for make in tasks.values()]
    with Library(folder / "library.ww") as library:
        for index, (name, regret, scratch) in enumerate(rooms.lessons(tasks, best, library)):
            if not index:
                print(f"\n{'':8}  {'from scratch':>12}  {'with library':>12}  share of scratch's regret")
            share = max(regret / scratch, 0)
            bar = "#" * round(min(share, 1.2) * BAR_WIDTH)
            print(f"{name:8}  {scratch:12,.0f}  {regret:12,.0f}  {bar} {share:.0%}", flush=True)
            time.sleep(watched * PAUSE_SECONDS)  # a task takes less time than its line takes to read

    with Library(folder / "curriculum.ww") as small:
        scratch_run, helped = maps.curriculum(small)
    print(
        f"\nNow a curriculum: {maps.SOURCES} maps of {maps.SMALL} x {maps.SMALL} cells, with "
        f"{maps.SOURCE_STEPS:,} steps on each, and then one of {maps.LARGE} x {maps.LARGE}.\n"
        f"Its first {maps.EPISODES} episodes take {scratch_run.steps:,} steps from scratch, and "
        f"{helped.steps:,} after the small maps.\n{helped.notes[0]}",
        flush=True,
    )
    print(
        f"\nOne lifetime may be luck, so here are {rooms.SEEDS}, each paired with one from scratch.",
        flush=True,
    )
    results = folder / "results.wwc"
    found = compare(
        tasks,
        seeds=rooms.SEEDS,
        episodes=rooms.EPISODES,
        best=best,
        title=rooms.TITLE,
        results=results,
        jobs=1,
    )
    page = found.report(folder / "report.html")
    verdict, *_ = str(found).split("\n\n")
    print(f"{verdict}\n\nReport:  {page}\nLibrary: {library.path}")
    print(f"Next:    wellworn inspect {library.path}")
    # Without a display, Linux would hand the terminal to a text browser.
    if watched and (sys.platform != "linux" or os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        webbrowser.open(page.absolute().as_uri())
