"""A registered version, in Python."""

import logging
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from solvent.batch.files import in_parallel
from solvent.batch.lifetime import projected_parts
from solvent.batch.parts import ScoreOptions, parts_of
from solvent.batch.scored import score_part
from solvent.errors import InputError
from solvent.exchange import exports
from solvent.interface.frames import Frame, like
from solvent.interface.page import Page
from solvent.interface.paths import path_of
from solvent.lifecycle import promotion
from solvent.lifetime.plan import LifetimePlan
from solvent.lifetime.results import Projector
from solvent.notes import Note
from solvent.registry.catalogue import Catalogue
from solvent.reports import REPORT
from solvent.scoring.scorer import Scorer
from solvent.stress import results
from solvent.stress.plan import plan_of
from solvent.stress.portfolio import Portfolio
from solvent.stress.scenarios import StressTest
from solvent.tables.memory import from_memory
from solvent.values import Names, names_of, read_toml

if TYPE_CHECKING:
    from solvent.lifecycle.registration import Registered
    from solvent.monitoring.preview import Preview


class Model:
    """One version of a registered model. `solvent.train` and `solvent.load` give one."""

    def __init__(self, catalogue: Catalogue, scorer: Scorer) -> None:
        self._catalogue, self._scorer = catalogue, scorer

    def __repr__(self) -> str:
        auc = self._scorer.bundle.card.performance.auc
        return f"<solvent.Model '{self.name}' version {self.version}, AUC {auc:.3f}>"

    @property
    def name(self) -> str:
        return self._scorer.name

    @property
    def version(self) -> int:
        return self._scorer.version

    @property
    def fields(self) -> tuple[str, ...]:
        """The columns that a frame must have."""
        return self._scorer.schema.input_names

    @property
    def threshold(self) -> float:
        return self._scorer.bundle.threshold

    @property
    def notes(self) -> tuple[Note, ...]:
        """What training assumed, left out and warned of."""
        return self._scorer.bundle.card.notes

    def score(self, frame: Frame, *, explain: bool = True, carry: Names = ()) -> Frame:
        """The columns of `solvent score`, row for row. A row that is refused has an `error`."""
        scorer, options = self._scorer, ScoreOptions(explain=explain, carry=tuple(names_of(carry)))
        parts = parts_of([from_memory(frame)], scorer.schema, options.carry)
        tables = in_parallel(lambda part: score_part(scorer, options, part).table(), parts)
        scored: Frame = like(frame, pl.concat(tables, rechunk=False))
        return scored

    def stress(
        self,
        frame: Frame,
        scenarios: str | PathLike[str] | Sequence[Mapping[str, Any]] | None = None,
        *,
        shift: Mapping[str, float] | None = None,
        scale: Mapping[str, float] | None = None,
        set: Mapping[str, float] | None = None,
        uniform: float | Sequence[float] = (),
        period: str | int | None = None,
        exposure: str | None = None,
        lgd: float | str | None = None,
        carry: Names | None = None,
        critical: str | None = None,
        floor: Mapping[str, float] | None = None,
    ) -> Frame:
        """The table of `solvent stress`: the most stressed first, before and after each shock."""
        plan = plan_of(
            path_of(scenarios) if isinstance(scenarios, str | PathLike) else scenarios,
            shift=shift,
            scale=scale,
            set=set,
            uniform=np.atleast_1d(uniform).tolist(),
            period=period,
            exposure=exposure,
            lgd=lgd,
            critical=critical,
            floor=floor,
            carry=carry and names_of(carry),
        )
        test = StressTest.run(Portfolio.of_frame(self._scorer, from_memory(frame), plan), plan)
        places = test.portfolio.places
        ranked = np.concatenate([places[test.ranking], places[len(test.ranking) :]])
        table: Frame = like(frame, results.table(test), ranked)
        return table

    def lifetime(
        self,
        frame: Frame,
        plan: str | PathLike[str] | Mapping[str, Any] | None = None,
        *,
        curves: bool = False,
        carry: Names = (),
    ) -> Frame:
        """The table of `solvent lifetime`. With `curves`, a row per loan and future period."""
        plan = path_of(plan) if isinstance(plan, str | PathLike) else plan
        projector = Projector(self._scorer, LifetimePlan.of(plan))
        parts = list(projected_parts(projector, [from_memory(frame)], names_of(carry), curves))
        loans = [part.loans.to_numpy() for part in parts if part.loans is not None]
        table: Frame = like(
            frame,
            pl.concat(part.table for part in parts),
            np.concatenate(loans) if curves else None,
        )
        return table

    def export(
        self,
        format: str,
        output: str | PathLike[str],
        *,
        dialect: str | None = None,
        table: str | None = None,
        id: str | None = None,
        carry: Names = (),
    ) -> tuple[Note, ...]:
        """Write the model as `solvent export` does. The notes say how it was checked."""
        return exports.export(
            self._scorer,
            format,
            path_of(output),
            dialect=dialect,
            table=table,
            id=id,
            carry=names_of(carry),
        )

    def revise(
        self,
        changes: str | PathLike[str] | Mapping[str, Any] | None = None,
        *,
        recalibrate: bool = False,
        data: "Frame | str | PathLike[str] | None" = None,
        since: str | None = None,
        promote: bool = False,
        **sections: Any,
    ) -> "Model":
        """A new version with the same fitted model, as `solvent revise` makes.

        `changes` is a TOML file or its content. Its sections can also be keywords, as `policy=`.
        """
        from solvent.lifecycle import revision  # scoring starts faster without

        given = read_toml(path_of(changes)) if isinstance(changes, str | PathLike) else changes
        given = {**(given or {}), **sections}
        catalogue, source = self._catalogue, revision.ApplicantSource(_table(data), since=since)
        made = revision.revise(catalogue, self._scorer, given, source, recalibrate)
        for note in made.notes:
            logging.getLogger("solvent").warning("%s", note)
        if promote:
            promotion.promote(catalogue, self.name, made.version)
        return Model(catalogue, catalogue.load(self.name, made.version))

    def preview(
        self,
        data: "Frame | str | PathLike[str] | None" = None,
        *,
        against: int | None = None,
        protected: Names = (),
        since: str | None = None,
    ) -> "Preview":
        """What this version would change from the champion, on a table or on stored decisions."""
        from solvent.lifecycle.revision import ApplicantSource, preview_version

        source = ApplicantSource(_table(data), since=since)
        return preview_version(self._catalogue, self._scorer, source, against, names_of(protected))

    def report(self) -> Page:
        """The validation report."""
        return Page(self._catalogue.read_file(self.name, self.version, REPORT).decode())


def _table(data: Any) -> Path | pl.DataFrame | None:
    if data is None:
        return None
    return path_of(data) if isinstance(data, str | PathLike) else from_memory(data)


def just_registered(
    catalogue: Catalogue, name: str, registered: "Registered", promote: bool
) -> Model:
    if promote and not registered.champion:
        promotion.promote(catalogue, name, registered.version)
    elif registered.failed:
        text = "Version %d of '%s' failed its validation, so it is not served. See its report()."
        logging.getLogger("solvent").warning(text, registered.version, name)
    return Model(catalogue, catalogue.load(name, registered.version))


def load(name: str, version: int | None = None) -> Model:
    """A registered model: by default, the version that is its champion now."""
    if isinstance(version, str):  # as MLflow's client gives it
        raise InputError(f"A version is a whole number, not the text '{version}'.")
    catalogue = Catalogue()
    return Model(catalogue, catalogue.load(name, version))
