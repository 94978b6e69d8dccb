"""A team that shares an export with --sync, and what that does to each one's clone."""

import getpass
import json
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import onetake
from onetake import InputError, PoolBusy, Registry, StorageError
from tests.support.clones import agree, set_hook
from tests.support.processes import ONETAKE, cli, python
from tests.support.workers import play, tree

BOTH = [("a", "completed"), ("b", "completed")]


def published(player):
    player.git("fetch")
    return set(player.says("ls-tree", "-r", "--name-only", "@{upstream}").splitlines())


def test_a_fresh_clone_needs_one_command_and_meets_no_warning(team):
    ann, bob = team(2)
    ann.play("a")
    done = bob.run("--item", "b")
    assert done.stderr.splitlines() == ["onetake: 1 attempt: 1 completed."]
    assert bob.says("status", "--porcelain", "--branch").count("\n") == 0
    assert bob.says("log", "-2", "--format=%s").splitlines() == [
        "Record 1 result",
        "Record 1 start",
    ]
    said = cli("sync", "results", "--export", "evidence", "--json", cwd=ann.folder).stdout
    seal, commit = onetake.verify(bob.evidence).seal, bob.says("rev-parse", "HEAD")
    assert json.loads(said) == {"seal": seal, "commit": commit, "published": 0}
    assert agree(ann, bob)
    assert ann.rows() == BOTH


@pytest.mark.parametrize("others_edit", [False, True])
def test_the_users_own_work_is_neither_published_nor_lost(team, others_edit):
    ann, bob = team(2)
    bob.play("b")
    bob.share("evidence/attempts/README.md")
    ann.git("pull")
    committed = ["mine.txt", "evidence/notes.md", "evidence/judgements/rubric.json"]
    untracked = ["evidence/draft.md", "evidence/attempts/notes-2026-01-02.json"]
    for name in committed:
        ann.write(name)
    ann.commit()
    own_commit = ann.says("rev-parse", "HEAD")
    for name in ("staged.txt", "game.txt", "evidence/attempts/README.md", *untracked):
        ann.write(name)
    ann.write("evidence/.gitattributes", "* -text\n*.png binary\n")
    ann.git("add", "staged.txt")
    ann.git("tag", "-a", "-m", "mine", "v1", "@{upstream}")
    ann.git("config", "push.followTags", "true")
    if others_edit:
        bob.share("other.txt")
    status, before = ann.says("status", "--porcelain"), tree(ann.folder)
    ann.play("a")
    assert ann.says("status", "--porcelain") == status
    for name in (*committed, *untracked, "game.txt", "evidence/.gitattributes"):
        assert (ann.folder / name).read_bytes() == before[name]
    ann.git("merge-base", "--is-ancestor", own_commit, "HEAD")
    assert not published(bob) & {*committed, *untracked, "staged.txt"}
    bob.publish()
    assert agree(bob)
    assert bob.rows() == BOTH
    assert bob.says("tag") == ""
    assert (bob.folder / "game.txt").read_text() == "rules"
    assert (bob.evidence / "attempts" / "README.md").read_text() == "theirs"
    assert "png" not in (bob.evidence / ".gitattributes").read_text()


def test_the_teams_own_attributes_stay(team):
    (ann,) = team(1)
    ann.share("evidence/.gitattributes", "* -text\n*.png binary\n")
    ann.play()
    assert agree(ann)
    assert "png" in ann.says("show", "@{upstream}:evidence/.gitattributes")


def test_a_folder_that_is_no_export_is_left_alone(team):
    (ann,) = team(1, None)
    ann.write("evidence/summary.json")
    with pytest.raises(InputError, match="folder of its own"):
        ann.play(items=["a"])
    assert tree(ann.evidence) == {"summary.json": b"mine"}


@pytest.mark.parametrize("others_edit", [False, True])
@pytest.mark.parametrize(
    ("own", "how"),
    [
        ("offline", "--ff-only"),
        ("commit", "--rebase"),
        ("commit", "--no-rebase"),
        ("offline, commit", "--no-rebase"),
    ],
)
def test_a_pull_afterwards_has_no_conflict(team, own, how, others_edit):
    ann, bob = team(2)
    ann.play("a", sync="offline" not in own)
    if "commit" in own:
        ann.write("mine.txt")
        ann.commit()
    bob.play("b")
    if others_edit:
        bob.share("game.txt")
    ann.play("c")
    bob.play("d")
    assert ann.pull(how, check=True)
    assert (ann.folder / "game.txt").read_text() == ("theirs" if others_edit else "rules")
    assert ann.says("diff", "--name-only", "@{upstream}") == "mine.txt" * ("commit" in own)
    assert ann.says("status", "--porcelain") == ""
    assert onetake.verify(ann.evidence).seal == onetake.verify(bob.location).seal
    assert bob.rows() == [(item, "completed") for item in "abcd"]


def test_an_export_whose_registry_is_gone_is_published_too(team):
    ann, bob = team(2)
    ann.play("a", sync=False)
    shutil.rmtree(ann.location)
    bob.play("b")
    assert ann.publish().published
    assert agree(ann)
    assert ann.rows() == BOTH


def test_a_pull_while_the_registry_is_open_is_not_undone(team):
    ann, bob = team(2)
    with ann.open() as registry:
        play(registry, item="a")
        bob.play("b")
        ann.git("pull")
    assert ann.says("rev-parse", "HEAD") == bob.says("rev-parse", "HEAD")
    assert agree(ann, bob)


def test_a_branch_that_is_checked_out_during_play_is_left_alone(team, capsys):
    ann, bob = team(2)
    with ann.open() as registry, registry.reserve("p", item="a") as attempt:
        ann.git("checkout", "-b", "other")
        ann.git("push", "-u", "origin", "other")
        before = ann.says("rev-parse", "HEAD", "origin/other")
        attempt.complete(1)
    assert "another branch" in capsys.readouterr().err
    assert ann.says("rev-parse", "HEAD", "origin/other") == before
    bob.play("b")
    assert bob.rows() == BOTH


def test_two_who_make_the_registry_at_once_end_with_one(team):
    ann, bob = team(2, None)

    def items():
        ann.play("a", items=["a", "b"])
        yield from "ab"

    with bob.open(items=items()) as registry:
        assert play(registry, order="pool").item.id == "b"
    ann.publish()
    assert agree(ann, bob)
    assert ann.rows() == BOTH


def test_a_clean_during_play_does_not_hide_the_remotes_history(team):
    ann, bob = team(2, None)
    with ann.open(items=["a", "b"]) as registry:
        ann.git("clean", "-df", "evidence")
        bob.play("b")
        play(registry, item="a")
    assert ann.rows() == BOTH


def test_any_name_will_do_for_the_export(team):
    (ann,) = team(1, None)
    ann.evidence = ann.folder / " our [1] é" / "the evidence"
    ann.play(items=["a b"])
    assert agree(ann)


def test_an_item_that_another_clone_holds_is_never_taken_unasked(team):
    ann, bob = team(2, "a")
    with ann.open() as registry:
        attempt = registry.reserve("p")
        (since,) = (each.started for each in registry.history())
        for words in ([], ["--item", "a"]):
            said = bob.run(*words, "--allow-change", status=75).stderr
            for part in (getpass.getuser(), socket.gethostname(), since, "--item a --take-over"):
                assert part in said
        with bob.open() as his:
            assert not list(his.reserve_each("p"))
            with pytest.raises(PoolBusy, match="take_over=True"):
                his.reserve("p", item="a")
            with pytest.raises(InputError, match="name the item"):
                his.reserve("p", take_over=True)
        attempt.complete(1)
    bob.publish()
    assert agree(ann, bob)
    assert bob.rows() == [("a", "completed")]


@pytest.mark.parametrize("by_command", [False, True])
def test_a_result_that_comes_after_a_take_over_is_kept_as_contested(team, by_command, capsys):
    ann, bob = team(2, "a")
    with ann.open() as registry, registry.reserve("p") as attempt:
        if by_command:
            assert "taken over" in bob.run("--item", "a", "--take-over", "--allow-change").stderr
        else:
            with bob.open() as his:
                play(his, item="a", take_over=True)
        attempt.complete(0)
    assert "result on 'a' was published first" in capsys.readouterr().err
    bob.publish()
    found = [row[1:] for row in bob.rows("status", "canonical", "contested", "score")]
    assert found == [(False, False, None), (False, True, 0), (True, False, 1)]
    assert agree(ann, bob)


def test_wait_picks_up_what_another_clone_gives_back(team, spawn):
    ann, bob = team(2, "a")
    words = ["run", "results", "--export", "evidence", "--sync", "--as", "p", "--wait"]
    with ann.open() as registry, registry.reserve("p"):
        waiter = spawn(
            [*ONETAKE, *words, "--allow-change", "--", *python("print(1)")], cwd=bob.folder
        )
        assert "another clone" in waiter.stderr.readline()
    waiter.finish()
    assert bob.rows() == [("a", "aborted"), ("a", "completed")]


def test_without_the_remote_play_is_refused_and_a_result_is_safe(team):
    ann, bob = team(2)
    code = "import os; os.rename('../remote', '../gone'); print(1)"
    assert "not yet published" in ann.run("--item", "a", code=code).stderr
    assert "leave out --sync" in ann.run(code=code, status=74).stderr
    assert ann.rows() == [("a", "completed")]
    (ann.folder.parent / "gone").rename(ann.folder.parent / "remote")
    assert ann.publish().published == 1
    bob.publish()
    assert agree(ann, bob)
    assert bob.rows() == [("a", "completed")]


def test_a_protected_branch_refuses_play_in_the_remotes_words(team):
    (ann,) = team(1)
    set_hook(ann.folder.parent / "remote", "echo use a pull request; false")
    with pytest.raises(StorageError, match="use a pull request"):
        ann.play()
    assert ann.rows() == []


def test_no_identity_refuses_play_in_gits_words(team, tmp_path):
    (ann,) = team(1)
    ann.git("config", "--global", "--unset", "user.email")
    with pytest.raises(StorageError, match=r"user\.email"):
        ann.play()
    assert ann.rows() == []


def test_what_cannot_sync_is_refused_and_makes_nothing(team):
    (ann,) = team(1)
    ann.git("checkout", "-b", "unpushed")
    with pytest.raises(InputError, match="git push -u"):
        ann.play()
    with pytest.raises(InputError, match="--export"):
        Registry(ann.location, items=["a"], sync=True)
    with pytest.raises(InputError, match="PostgreSQL"):
        Registry(f"postgresql:///db?host={ann.folder.name}", export=ann.evidence, sync=True)
    assert not ann.location.exists()


def test_sync_is_said_to_belong_to_the_registry():
    with Registry("results", items=["a"]) as registry, pytest.raises(TypeError, match="Registry"):
        registry.run(print, sync=True)


@pytest.mark.parametrize("user", ["ann:opensesame", "opensesame"])
def test_no_message_holds_the_remotes_credential(team, monkeypatch, user):
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

    (ann,) = team(1)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        ann.git("remote", "set-url", "origin", f"http://{user}@127.0.0.1:{server.server_port}/r")
        try:
            with pytest.raises(StorageError, match=r"127\.0\.0\.1") as refusal:
                ann.play()
        finally:
            server.shutdown()
    assert "opensesame" not in str(refusal.value)


def test_an_item_whose_file_has_not_been_pulled_is_not_reserved(team):
    ann, bob = team(2, None)
    ann.share("maps/a.txt", "a")
    ann.play(items=ann.folder / "maps")
    bob.git("pull")
    ann.share("maps/b.txt", "b")
    with ann.open() as registry:
        registry.add(ann.folder / "maps")
    assert "`git pull` first" in bob.run("--allow-change", status=2).stderr
    assert len(bob.rows()) == 1
    bob.git("pull")
    bob.run("--allow-change")
    assert [status for _, status in bob.rows()] == ["completed"] * 2


def test_adding_and_retiring_reach_a_clone_that_is_open(team):
    ann, bob = team(2, "ab")
    with ann.open() as hers, bob.open() as his:
        hers.retire("a", "it has no solution")
        his.add(["c"])
        assert hers.run(lambda attempt: 1, "p").completed == 2
    assert ann.rows() == [("b", "completed"), ("c", "completed")]


@pytest.mark.parametrize("options", [{"jobs": 3}, {"batch": 2}, {"against": "rival"}])
def test_runs_of_two_clones_at_once_answer_and_judge_each_item_once(team, options):
    players, answered, judged = team(2), [], []
    with players[0].open() as registry:
        rows = [{"id": item, "score": 1} for item in "abcde"]
        registry.import_results(rows, participant="rival")
    extra = {"metric": "score"} if "against" in options else {}

    def answer(given):
        answered.extend(each.item.id for each in (given if "batch" in options else [given]))
        return [{"score": 1}] * len(given) if "batch" in options else {"score": 1}

    def judge(given):
        judged.append(given.item.id)
        return 1

    def work(player):
        with player.open() as registry:
            registry.run(answer, "p", scorers={"judge": judge}, order="random", **options, **extra)

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(work, players))
    assert sorted(answered) == sorted(judged) == list("abcde")
    assert players[0].publish().seal == players[1].publish().seal
    assert agree(*players)


def test_one_clone_scores_the_files_that_another_has_stored(team, tmp_path):
    ann, bob = team(2, [{"id": "a", "split": "dev"}, {"id": "b", "split": "test"}])
    code = "import os; open(os.environ['ONETAKE_DIR'] + '/answer', 'w').write('7'); print(1)"
    ann.run("--where", "split=dev", "--store", tmp_path / "store", code=code)
    shutil.rmtree(ann.location / "output")
    code = "import os; print(open(os.environ['ONETAKE_ANSWER_DIR'] + '/answer').read())"
    bob.run("--scorer", "judge", command="score", code=code)
    with ann.open() as registry:
        assert [(each.item, each.score) for each in registry.judgements()] == [("a", 7)]


def test_an_interactive_run_plays_one_item(team):
    (ann,) = team(1)
    ann.run("--interactive", code="import os; open(os.environ['ONETAKE_RESULT'], 'w').write('1')")
    assert agree(ann)
    assert [status for _, status in ann.rows()] == ["completed"]


def test_verify_since_passes_growth_and_catches_a_revert_a_rewrite_and_a_deletion(team):
    (ann,) = team(1, None)

    def since(revision, status):
        done = cli("verify", "evidence", "--since", revision, status=status, cwd=ann.folder)
        return done.stdout + done.stderr

    ann.git("tag", "empty")
    ann.play("a", items=["a", "b"])
    ann.git("tag", "played")
    assert all(onetake.verify(ann.evidence, since=each).ok for each in ("HEAD~1", "HEAD"))
    assert "only grown since empty" in since("empty", 0)
    assert "no revision 'nothing'" in since("nothing", 2)
    ann.git("revert", "--no-edit", "HEAD", "HEAD~1")
    assert onetake.verify(ann.evidence).ok
    assert "problem: the history at played is not the start" in since("played", 1)
    shutil.rmtree(ann.location)
    for item in "ab":
        ann.play(item, sync=False)
    assert onetake.verify(ann.evidence).ok
    assert not onetake.verify(ann.evidence, since="played").ok
    shutil.rmtree(ann.evidence)
    assert "deleted" in since("played", 2)
