"""Runs jobs. A part's decisions, its result and the job's progress are one commit."""

from solvent import limits
from solvent.audit.decisions import Origin
from solvent.batch import job_files
from solvent.batch.audited import AUDITED_ROWS, audited_part
from solvent.batch.parts import ScoreOptions, parts_of
from solvent.errors import SolventError, UnavailableError
from solvent.notes import texts
from solvent.scoring.scorer import Scorer
from solvent.store import approvals, jobs, purging
from solvent.store.database import Database
from solvent.store.jobs import Job
from solvent.tables.reading import Table
from solvent.tables.text import naming_the_encoding

_ATTEMPTS = 5


def work(database: Database, job: Job) -> None:
    """Take a claimed job from wherever it stands to its end, and clear up."""
    if job.state == "receiving":
        jobs.change(database, job, state="cancelled")
    elif job.state in jobs.ACTIVE and job.attempts > _ATTEMPTS:
        error = "The job's worker stopped again and again at the same rows. See the service's log."
        jobs.change(database, job, state="failed", error=error)
    elif job.state in jobs.ACTIVE and (running := jobs.change(database, job, state="running")):
        try:
            _score(database, running)
        except UnavailableError:
            raise
        except SolventError as refusal:
            jobs.change(database, running, state="failed", error=str(refusal).replace("\0", ""))

    now = jobs.find(database, job.id)
    if now and now.state in ("failed", "cancelled"):  # nobody has received these decisions
        purging.withdraw(database, job.id, job.caller)
    if now is None or now.owner != job.owner or now.state in jobs.ACTIVE:
        return
    jobs.delete_pieces(database, job.id, "input", "model")
    if now.state != "done":
        jobs.delete_pieces(database, job.id, "result")
    jobs.change(database, now, lease=None)


def _score(database: Database, job: Job) -> None:
    # It may have been queued before sign-off was turned on.
    required = database.settings.require_approval
    if required and not approvals.is_approved(database, job.model, job.uid):
        raise approvals.NotApprovedError.of(job.model, job.version)
    scorer = job_files.scorer_of(database, job)
    options = ScoreOptions.model_validate_json(job.options)
    table = Table(job_files.source_of(database, job), options.read, scorer.schema, inputs_only=True)
    with naming_the_encoding(table.notes):
        _score_parts(database, job, scorer, options, table)


def _score_parts(
    database: Database, job: Job, scorer: Scorer, options: ScoreOptions, table: Table
) -> None:
    origin = Origin(job.caller, job.request_id)
    for part in parts_of(table.frames(), scorer.schema, most=AUDITED_ROWS):
        done, last = job.scored + job.failed, part.first_row + part.frame.height - 1
        limits.require(last, limits.JOB_ROWS, "The file has more than {} rows", "Split it.")
        if not last:
            raise SolventError("The file has no rows.")
        if last <= done:
            continue
        if part.first_row != done + 1:
            raise SolventError("Solvent was upgraded in the middle of this job. Send it again.")
        audited = audited_part(scorer, options, part, origin, job.id)
        counts = audited.scored.counts
        advanced = jobs.change(
            database,
            job,
            job_files.result_piece(part.first_row, audited.scored.table()),
            [*audited.entries, *audited.refused],
            attempts=1,
            expected=max(table.rows, last),
            scored=job.scored + counts.scored,
            warned=job.warned + counts.warned,
            failed=job.failed + counts.failed,
        )
        if advanced is None:
            return
        job = advanced
    notes = "\n".join(texts(table.notes))
    jobs.change(database, job, state="done", expected=job.scored + job.failed, notes=notes)
