import time


def wait_for(condition, timeout=30):
    """Poll until `condition()` is truthy, and return its value.

    Less often as the wait grows, since polling takes the cores from what is awaited.
    """
    __tracebackhide__ = True
    began = time.monotonic()
    while not (value := condition()):
        if (waited := time.monotonic() - began) > timeout:
            raise AssertionError(f"still {value!r} after {timeout} s")
        time.sleep(min(0.05 + waited / 8, 0.3))
    return value
