"""A review's judge, paid like a night's."""

from collections.abc import Callable

from health.assessment import Judgement
from health.judge.material import Material
from ops.job.judging import Judging
from ops.machine import host
from ops.recovery import lock
from ops.review.place import Place
from ops.spending.payer import Payer
from pm import clock
from pm.logbook import Logbook
from pm.tasks import without_an_order


def have_judged(place: Place, material: Material, tell: Callable[[str], None]) -> Judgement:
    """It takes the lock, so that the caps hold. It reconciles nothing, since that may move a night's refs."""
    if elsewhere := host.refusal(place.charter):
        return Judgement(extent="not judged", why=f"The caps are counted elsewhere: {elsewhere}.")
    try:
        with lock.holding(place.workspace):
            payer = Payer(place.workspace, Logbook(place.workspace), place.charter, clock.tonight(), tell)
            return Judging(payer, without_an_order("review", place.repo)).judge(material)
    except lock.Busy as busy:
        return Judgement(extent="not judged", why=busy.cause)
