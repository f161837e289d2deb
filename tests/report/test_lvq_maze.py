from wellworn.reproductions.lvq_maze import experiment as lvq_maze
from wellworn.reproductions.lvq_maze.findings import reproduce


def test_the_reproduction_judges_by_its_own_results(tmp_path, monkeypatch):
    for name in "SOURCE_EPISODES", "ADAPTING_EPISODES", "TARGET_EPISODES":
        monkeypatch.setattr(lvq_maze, name, 10)
    rows = [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in reproduce(tmp_path, 2, 1).split("\n")
    ]
    found = {row[0]: row[1:] for row in rows if row}
    assert found["Repaired adaptation"][2] == "1.000 (1.000 to 1.000)"
    assert found["Modified LVQ"][3] == "1.215"
    # Ten episodes are far too few for the paper's learner.
    assert found["LVQ alone reaches the goal from every start"] == ["no"]
    assert {path.name for path in tmp_path.iterdir()} == {"results.md", "figure-5.png", "figure-6.png"}
