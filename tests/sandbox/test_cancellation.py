"""Work in the background ends with whoever started it."""

import threading
import time

import pytest

from sandbox.cancellation import CancelledError, cancelled_by, in_background, raise_if_cancelled


def test_cancelling_the_wait_for_background_work_ends_that_work():
    stop, ended = threading.Event(), threading.Event()

    def endless():
        stop.set()
        try:
            while True:
                raise_if_cancelled()
                time.sleep(0.01)
        finally:
            ended.set()

    with pytest.raises(CancelledError), cancelled_by(stop), in_background(endless) as result:
        result()
    assert ended.is_set()
