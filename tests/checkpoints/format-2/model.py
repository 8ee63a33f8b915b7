import os
import signal
import time


def score(design):
    time.sleep(0.005)
    if design["size"] < -4:
        return {"cost": float("nan"), "size": design["size"]}
    with open("calls.log", "a+") as log:
        log.seek(0)
        if len(log.readlines()) == int(os.environ.get("KILL_AFTER", -1)):
            os.kill(int(os.environ["JOB"]), signal.SIGKILL)
            os._exit(1)
        log.write(f"{design}\n")
    return {"cost": design["size"] ** 2 + len(design["metal"]), "size": design["size"]}
