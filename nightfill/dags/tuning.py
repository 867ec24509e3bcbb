"""### Tuning

Searches for better settings of the forecast's models, within `tuning.minutes`. The task's log has
the ten best. The next training adopts the best only if it wins on a window that the search did not
see. A retry goes on from the trials that were done.
"""  # noqa: D415

from airflow.sdk import DAG

from nightfill.dags import tasks

with DAG(
    "nightfill_tuning", doc_md=__doc__, **tasks.dag_arguments(tasks.SETTINGS.airflow.tuning)
) as dag:
    tasks.tune_task()
