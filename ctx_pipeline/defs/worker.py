"""The app of a Celery worker: `celery --app ctx_pipeline.defs.worker worker`."""

import os

from dagster_celery.app import app

from ctx_pipeline.defs.instance import broker_url

if not broker_url():
    raise SystemExit("Error: CTX_BROKER_URL is not set; it names the Redis server of the cluster")

# A step is acknowledged only once it has ended, so a dead worker's step is given to another.
# One that is merely slow may then run twice, which the call cache makes free.
app.conf.update(
    broker_url=broker_url(),
    result_backend=broker_url(),
    task_acks_late=True,
    task_reject_on_worker_lost=True,
    worker_prefetch_multiplier=1,
    broker_transport_options={"visibility_timeout": float(os.environ.get("CTX_REDELIVER_S", 3600))},
)
