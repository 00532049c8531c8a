"""Where each learner stands on each exercise, and what that adds up to."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Literal

from warmcache.course.classroom.attempts import Attempt
from warmcache.course.classroom.learners import Learner
from warmcache.course.classroom.mistakes import OTHER, what_to_say
from warmcache.course.content import Exercise, exercises

State = Literal["passed", "trying", "not begun"]
PAUSE = timedelta(minutes=30)  # after so long with no grading, a learner is taken to have left


@dataclass(frozen=True)
class Standing:
    learner: str
    state: State
    attempts: int
    # For one who is trying:
    mistake: str = ""  # the latest
    stuck: timedelta = timedelta()
    is_at_it: bool = False  # their latest grading of all was this one, and not long ago


@dataclass
class Tally:
    exercise: Exercise
    standings: list[Standing] = field(default_factory=list)
    made_by: Counter[str] = field(default_factory=Counter)  # mistake -> learners, at any time

    def count(self, state: State) -> int:
        return sum(each.state == state for each in self.standings)

    def commonest(self, most: int) -> list[tuple[str, int, int]]:
        """Each mistake, the learners whom it stops now, and those who have ever made it."""
        now = Counter(each.mistake for each in self.standings)
        ranked = sorted(self.made_by, key=lambda name: (-now[name], -self.made_by[name], name))
        return [(name, now[name], self.made_by[name]) for name in ranked[:most]]

    def stuck(self) -> list[Standing]:
        """Return those who are trying: first those who are still at it, by the longest wait."""
        trying = [each for each in self.standings if each.state == "trying"]
        return sorted(trying, key=lambda each: (not each.is_at_it, -each.stuck))


def tallies(learners: Sequence[Learner], now: datetime) -> list[Tally]:
    found = [Tally(exercise) for exercise in exercises()]
    for learner in learners:
        tried = defaultdict(list)
        for attempt in learner.attempts:
            if attempt.verdict != "unavailable":  # the machine's fault
                tried[attempt.exercise].append(attempt)
        for tally in found:
            own = tried[tally.exercise.name]
            tally.made_by.update({_known(each.mistake) for each in own if each.mistake})
            tally.standings.append(_standing(learner, tally.exercise, own, now))
    return found


def busiest_lesson(learners: Sequence[Learner]) -> str:
    """The one in which most learners graded last. Those who have been away since do not count."""
    lesson_of = {exercise.name: exercise.lesson for exercise in exercises()}
    now = datetime.now(UTC)
    last = sorted(
        (_idle(each, now), lesson_of[each.attempts[-1].exercise])
        for each in learners
        if each.attempts and each.attempts[-1].exercise in lesson_of
    )
    lately = last[(len(last) - 1) // 4][0] if last else PAUSE  # one wrong clock does not move this
    votes = Counter(lesson for idle, lesson in last if idle - lately < PAUSE)
    return min(votes, key=lambda name: (-votes[name], name), default=exercises()[0].lesson)


def _standing(learner: Learner, exercise: Exercise, own: list[Attempt], now: datetime) -> Standing:
    if exercise.name in learner.passed:
        return Standing(learner.name, "passed", len(own))
    if not own:
        return Standing(learner.name, "not begun", 0)
    is_at_it = own[-1] is learner.attempts[-1] and _idle(learner, now) < PAUSE
    gaps = [later - earlier for earlier, later in pairwise(map(_time, own))]
    gaps += [_idle(learner, now)] if is_at_it else []
    stuck = sum((gap for gap in gaps if timedelta() < gap < PAUSE), timedelta())
    mistake = own[-1].mistake and _known(own[-1].mistake)
    return Standing(learner.name, "trying", len(own), mistake, stuck, is_at_it)


def _idle(learner: Learner, now: datetime) -> timedelta:
    """Return the time since the learner's latest attempt."""
    return now - _time(learner.attempts[-1]) - learner.clock_lag


def _known(mistake: str) -> str:
    """So that no learner can put words of their own on the projector."""
    return mistake if mistake in what_to_say() else OTHER


def _time(attempt: Attempt) -> datetime:
    return datetime.fromisoformat(attempt.time)
