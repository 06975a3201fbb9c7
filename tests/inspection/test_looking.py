import time
from concurrent.futures import ThreadPoolExecutor

from insulator.inspection.looking import Budget


def test_shares_stay_within_the_total_and_an_oversized_one_runs_alone():
    budget, held = Budget(10), []

    def hold(amount):
        with budget.share(amount):
            held.append(amount)
            time.sleep(0.002)
            together = list(held)
            held.remove(amount)
        return together

    with ThreadPoolExecutor(6) as pool:
        seen = list(pool.map(hold, [4, 4, 4, 25, 6, 3] * 4))
    assert all(sum(together) <= 10 or together == [25] for together in seen)
