"""The jobs that breed: build, collect and finish. Each takes up the run wherever it stands.

A job's turn says whether it is still due, so one that runs twice, or late, does nothing.
"""

from mpiga.batch import work
from mpiga.batch.desk import Desk, Unscored, at_the_desk
from mpiga.batch.submission import Submission
from mpiga.drivers.opening import Flags
from mpiga.engine.evolution import Evolution
from mpiga.errors import Interrupted, RunFailed
from mpiga.settings.file import RunFile
from mpiga.words import counted


class Overtaken(Exception):
    """The job has nothing left to do."""


def advance(run_file: RunFile, submission: Submission, kind: str, turn: int) -> bool:
    """Run the search as far as the scores go. True if it has met its limits."""

    def check() -> None:
        if Submission.find(submission.paths) != submission:
            raise Overtaken

    due = submission.turn < turn if kind == "build" else submission.turn == turn
    if kind != "finish" and (submission.met or not due):
        raise Overtaken
    with at_the_desk(run_file, Flags(beside_others=True), check) as evolution:
        record, desk = evolution.record, evolution.dispatcher
        assert isinstance(desk, Desk)
        generation, earlier = len(record.history), submission.paths.score_journals()
        # Those of an earlier submission may be of a fitness that has been mended since.
        desk.verdicts = work.verdicts(record.score_journals(submission.token))
        if kind == "collect" and submission.generation == generation:
            desk.repairing = _may_repair(submission, evolution)
        desk.repairing |= kind == "finish" and submission.met  # a generation that a limit cuts
        reason, jobs = None, []
        try:
            reason = evolution.run()
        except Unscored as wanted:
            jobs = wanted.jobs
        if reason and kind == "finish":
            evolution.finish(reason)
            return True
        evolution.save()
        evolution.prune()
        for path in {*earlier} - {*record.score_journals()}:
            path.unlink(missing_ok=True)
        if desk.lost:
            lost = counted(desk.lost, "design")
            print(f"Generation {generation}: repaired {lost} that no score job had finished.")
        if kind == "build" and jobs:
            work.write(submission.paths, turn, jobs, desk.proven(), record.ledger)
            submission.turn, submission.generation = turn, len(record.history)
            count = sum(len(job.keys) for job in jobs)
            print(f"Generation {submission.generation}: {counted(count, 'design')} to score.")
        submission.met = bool(reason)
        submission.save()
    if kind == "finish":
        raise Interrupted("the chain has ended before the run. Submit it again to go on.")
    return bool(reason)


def _may_repair(submission: Submission, evolution: Evolution) -> bool:
    """Not if no call at all has ended: then the next turn is given the same designs."""
    designs = sum(len(job.keys) for job in work.read(submission.paths, submission.turn)[0])
    delivered = work.any_ended(
        evolution.record.score_journals(f"{submission.token}-{submission.turn}")
    )
    submission.idle = 0 if delivered or designs < 2 else submission.idle + 1
    if submission.idle >= 2:
        raise RunFailed(
            "two rounds of score jobs in a row have finished no call. Is batch.time too short?"
        )
    return not submission.idle
