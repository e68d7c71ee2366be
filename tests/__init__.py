import os

# The models are tiny and tests run side by side, so more threads would only fight.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
