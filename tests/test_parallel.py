import threading

import pytest

from strandwise.parallel import map_stoppable


def test_results_keep_their_order():
    assert map_stoppable(lambda job, check: job**2, range(9), 3) == [job**2 for job in range(9)]


@pytest.mark.parametrize("failing", [0, 1])
def test_a_failure_ends_the_other_jobs_and_those_nested_in_them(failing):
    all_started = threading.Barrier(3)

    def work(job, check):
        def endless(_, inner_check):
            all_started.wait()
            while True:
                check()
                inner_check()

        if job == failing:
            all_started.wait()
            raise KeyboardInterrupt
        map_stoppable(endless, range(2), 2)

    with pytest.raises(KeyboardInterrupt):
        map_stoppable(work, range(2), 2)
