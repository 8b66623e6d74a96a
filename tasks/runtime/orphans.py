"""A run's process ends with the `serve` that started it, even one that was killed.

Nobody could see or cancel it any more, and it would go on to merge. The next `serve` picks it up.
"""

import os
import threading
import time

PARENT_VARIABLE = "REINGEST_SERVE_PID"
SECONDS_BETWEEN_LOOKS = 0.05


def end_with_serve() -> None:
    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(SECONDS_BETWEEN_LOOKS)
        os._exit(1)

    if parent := os.environ.get(PARENT_VARIABLE):
        threading.Thread(target=watch, args=(int(parent),), daemon=True).start()
