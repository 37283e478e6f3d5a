import asyncio
import threading
import time

import pytest

from solvent.errors import InputError
from solvent.samples import SAMPLES
from solvent.serving.microbatch import MicroBatcher


def test_a_group_stays_open_while_calls_keep_coming_but_not_for_ever(bank):
    async def run():
        batcher, calls = MicroBatcher(), []
        for _ in range(100):
            calls.append(batcher.score(bank.scorer, {"features": bank.scorer.schema.example}, True))
            await asyncio.sleep(0)
        return await asyncio.gather(*calls)

    assert 32 < len(asyncio.run(run())[0].scores.rows) < 100


@pytest.mark.parametrize("count", [3, 7, 40])
def test_calls_scored_together_get_what_they_get_alone(mortgage, bank, count):
    loans = SAMPLES["mortgage"](rows=count, seed=3).frame.to_dicts()
    loans[1]["ltv"], loans[2]["region"] = "abc", "atlantis"
    calls = [(mortgage.scorer, {"id": k, "features": row}, True) for k, row in enumerate(loans)]
    calls.append((mortgage.scorer, {"features": loans[0]}, False))
    calls.append((bank.scorer, {"features": bank.scorer.schema.example}, True))

    async def run(some):
        batcher = MicroBatcher()
        return await asyncio.gather(*(batcher.score(*c) for c in some), return_exceptions=True)

    together = asyncio.run(run(calls))
    assert len(together[0].scores.rows) == count
    refused = together.pop(1)
    assert isinstance(refused, InputError)
    assert [fault.field for fault in refused.faults] == ["ltv"]
    alone = [asyncio.run(run([call]))[0].document for call in calls[:1] + calls[2:]]
    assert [scored.document for scored in together] == alone


def test_one_caller_s_exception_fails_no_other(bank):
    class Unreadable(dict):
        def get(self, *_):
            raise RuntimeError("this record only")

    good = {"features": bank.scorer.schema.example}

    async def run():
        batcher = MicroBatcher()
        calls = [batcher.score(bank.scorer, record, True) for record in (good, Unreadable(), good)]
        return await asyncio.gather(*calls, return_exceptions=True)

    first, failed, last = asyncio.run(run())
    assert isinstance(failed, RuntimeError)
    assert first.document == last.document
    assert first.document["pd"] == bank.scorer.pd(first.scores.rows.values)[0]


def test_a_slow_model_is_scored_off_the_event_loop_and_a_quick_one_on_it(bank):
    class Watched:
        def __init__(self, seconds):
            self.seconds, self.threads = seconds, []

        def __getattr__(self, name):
            return getattr(bank.scorer, name)

        def score(self, *arguments):
            self.threads.append(threading.current_thread())
            done = time.thread_time() + self.seconds
            while time.thread_time() < done:
                pass
            return bank.scorer.score(*arguments)

    slow, quick = Watched(0.005), Watched(0)

    async def run():
        batcher, record = MicroBatcher(), {"features": bank.scorer.schema.example}
        for _ in range(10):
            one, other = await asyncio.gather(
                *(batcher.score(s, record, False) for s in (slow, quick))
            )
            assert one.document == other.document

    asyncio.run(run())
    assert threading.main_thread() not in slow.threads
    assert quick.threads[-1] is threading.main_thread()
