"""Lists a run's spikes, and warns of the first that left harm, or else of one that was vast."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tb_nan_plugin.diagnosis.evidence.noise import HISTORY
from tb_nan_plugin.diagnosis.findings import MOST_SPIKES, RunSpike, RunWarning
from tb_nan_plugin.diagnosis.text.phrases import numbered
from tb_nan_plugin.diagnosis.text.wording import capital, listing, number, title
from tb_nan_plugin.diagnosis.warnings.history import History, joined, rollbacks_in
from tb_nan_plugin.diagnosis.warnings.spike_reasons import AFTERMATH, REPAIR, Reason, Scene
from tb_nan_plugin.diagnosis.warnings.spike_search import is_watched, spiking_steps
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import Place, Spike

__all__ = ["HISTORY", "Spikes"]

_MOST_IN_DEPTH = 10  # The layers take long to read, so only the first spikes' reasons have them.


@dataclass
class _Stretch:
    step: int
    last_step: int
    skipped: bool


class Spikes:
    """Those that the training process noted or, where it noted none, that the numbers show."""

    def __init__(self, history: History) -> None:
        # A skipped step's numbers are as real as any, though they did not reach the weights.
        self._history = history = History(history.timeline, history.last, with_skipped=True)
        timeline = history.timeline
        notes = sorted(timeline.notes_of(Spike), key=lambda note: (note.own, bool(note.rows)))
        self._notes = {note.step: note for note in notes if note.step <= history.last}
        skipped = {note.step for note in notes if note.skipped}
        steps = sorted(self._notes if notes or history.live else spiking_steps(history))
        self._steps = np.array(steps, np.int64)
        self.stretches: list[_Stretch] = []
        for step in steps:
            last = self.stretches[-1] if self.stretches else None
            if last and (last.last_step + 1, last.skipped) == (step, step in skipped):
                last.last_step = step
            else:
                self.stretches.append(_Stretch(step, step, step in skipped))
        self._columns = history.select(Scene.wanted)
        self._spans = {one.step: range(one.step, one.last_step + 1) for one in self.stretches}
        self._scenes: dict[int, Scene | None] = {}
        self._rollbacks = rollbacks_in(timeline)

    def listed(self) -> list[RunSpike]:
        """The first ones, and a later one whose harm is warned of."""
        found, warned = [], self.warning and self._scene(self.warning.step)
        harmful = warned.step if warned and warned.harm else None
        late = [one for one in self.stretches[MOST_SPIKES:] if one.step == harmful]
        for place, stretch in enumerate([*self.stretches[:MOST_SPIKES], *late]):
            scene, note = self._scene(stretch.step), self._notes.get(stretch.step)
            rows, examples, where = self._rows(stretch.step)
            if note and not note.own:
                sentences = ["It spiked on another worker."]
            elif scene:
                reason = scene.in_depth if place < _MOST_IN_DEPTH else scene.reason
                sentences = [*_leapt(scene), reason.sentence, *where]
            else:
                sentences = ["The steps around it are not at hand.", *where]
            spike = (stretch.step, stretch.last_step, stretch.skipped, rows, examples)
            is_rolled_back = any(note.onset == stretch.step for note in self._rollbacks)
            harm = is_rolled_back or (scene.left_harm if scene else None)
            found.append(RunSpike(*spike, harm, " ".join(sentences)))
        return found

    def unlisted(self, listed: list[RunSpike]) -> list[RunSpike]:
        known = {spike.step for spike in listed}
        rest = (one for one in self.stretches if one.step not in known)
        return [RunSpike(one.step, one.last_step, one.skipped) for one in rest]

    @cached_property
    def warning(self) -> RunWarning | None:
        scenes = [one for one in map(self._scene, self._worth_a_look()) if one and one.warns]
        scene = next((one for one in scenes if one.harm), next(iter(scenes), None))
        if scene is None or scene.leaping is None:
            return None
        reason, (rows, _, where) = scene.in_depth, self._rows(scene.step)
        sentences = [*_leapt(scene), reason.sentence, *where]
        if harm := scene.harm:
            after = f"In the next {AFTERMATH} steps the loss was about {number(harm[1])}"
            sentences.append(f"{after}, against {number(harm[0])} before.")
        sentences.append(self._advice(reason, bool(rows)))
        if any(stretch.skipped for stretch in self.stretches if stretch.step == scene.step):
            too_late = ", but the harm was done before it" if scene.harm else ""
            sentences.append(f"Its update was skipped{too_late}.")
        message = " ".join(filter(None, sentences))
        return RunWarning("spike", scene.step, scene.leaping.tensor.name, message, rows)

    def first_harmful(self, since: float) -> int | None:
        """The step of one that left harm which no new data explains."""
        scenes = (self._scene(one.step) for one in self.stretches if one.step >= since)
        return next((one.step for one in scenes if one and one.harm and one.warns), None)

    def _worth_a_look(self) -> list[int]:
        """Those that are listed, and as many again of the rest: the highest."""
        steps = np.array([stretch.step for stretch in self.stretches], np.int64)
        listed, rest = steps[:MOST_SPIKES], steps[MOST_SPIKES:]
        if len(rest) > MOST_SPIKES:
            columns = self._history.select(is_watched)
            frames = self._history.frames(columns, int(rest[0]), int(rest[-1]))
            frame = joined([one.take(np.isin(one.steps, rest)) for one in frames], len(columns))
            heights = np.nan_to_num(frame.values[stats.NORM]).max(axis=0)
            rest = np.sort(frame.steps[np.argsort(heights)[-MOST_SPIKES:]])
        return [*listed.tolist(), *rest.tolist()]

    def _scene(self, step: int) -> Scene | None:
        """None in the training process, once that has let go of some of the steps around it."""
        if step not in self._scenes:
            history, columns = self._history, self._columns
            before = history.tail(columns, HISTORY + 1, step)
            after = history.head(columns, AFTERMATH, step + 1)
            frame = joined([before, after], len(columns))
            whole = step in frame.steps and not (history.live and history.has_holes(frame.steps))
            frame = frame.take((frame.steps >= step) | ~np.isin(frame.steps, self._steps))
            # No spike is judged by an earlier one's harm, or by its cure.
            for note in self._rollbacks:
                is_harmed = (note.onset <= frame.steps) & (frame.steps <= note.step)
                frame = frame.take(~is_harmed if note.step < step else frame.steps <= note.step)
            self._scenes[step] = (
                Scene(history, self._spans[step], columns, frame) if whole else None
            )
        return self._scenes[step]

    def _rows(self, step: int) -> tuple[list[int] | None, list[int] | None, list[str]]:
        """The batch rows that carry the spike, their examples, and a sentence about them."""
        scene, note = self._scene(step), self._notes.get(step)
        places = self._places.get(step, [])
        calm = scene.calm_inputs if scene else set()
        odd = [o for p in places for o in p.odd if o.kind == "extreme" and o.tensor not in calm]
        extreme = sorted({row for one in odd for row in one.rows})
        lasting = scene and scene.reason.blames in ("weights", "new data")
        carrying = sorted(note.rows) if note and note.rows and not lasting else []
        rows = [row for row in extreme if row in carrying] or carrying or extreme
        known = {pair[0]: pair[-1] for place in places for pair in place.examples if pair}
        if not rows and known and scene and scene.reason.blames == "batch":
            whole = list(known.values())
            return (
                None,
                whole,
                [f"The batch as a whole has {numbered('example', whole)} of your data."],
            )
        if not rows:
            return None, None, []
        examples = [known[row] for row in rows if row in known]
        what = "Most of the rise is"
        if rows[0] in extreme:
            what = f"The extreme values of {listing(one.tensor for one in odd)} are"
        sentence = (
            f"{what} in batch {'row' if len(rows) == 1 else 'rows'} {listing(map(str, rows))}"
        )
        if examples:
            sentence += f", at index {listing(map(str, examples))} of your data"
        beneath = {row: str(base) for place in places for row, base in place.base_examples.items()}
        if base := [beneath[row] for row in rows if row in beneath]:
            sentence += f", and {listing(base)} of the dataset beneath that Subset"
        reasons = [] if examples else [one.no_examples for one in places if one.no_examples]
        unnamed = [f"No example is named: {reason}." for reason in reasons[:1]]
        return rows, examples or None, [f"{sentence}.", *unnamed]

    @cached_property
    def _places(self) -> dict[int, list[Place]]:
        places: dict[int, list[Place]] = {}
        for place in self._history.timeline.notes_of(Place):
            places.setdefault(place.step, []).append(place)
        return places

    def _advice(self, reason: Reason, has_rows: bool) -> str:
        if has_rows and reason.is_about_examples:
            return REPAIR
        if any(tensor.phase == "clip" for tensor in self._history.tensors):
            return reason.advice
        return f"{reason.advice} Clipping limits the harm: {self._history.advice.clip_by_norm}."


def _leapt(scene: Scene) -> list[str]:
    if (series := scene.leaping) is None:
        return []
    sizes = f"from about {number(series.level)} to {number(series.value)}"
    return [f"{capital(title(series.tensor))} leapt {sizes}."]
