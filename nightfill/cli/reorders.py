"""`nightfill reorders`: each customer's next basket, without the rest of the night."""

from nightfill.cli.options import HERE, DateOption, HomeOption, console


def reorders(home: HomeOption = HERE, day: DateOption = None) -> None:
    """Predict which of their earlier products each customer buys in their next order."""
    from nightfill.cli.night import print_notes
    from nightfill.jobs.reorders import publish_reorders, write_reorders
    from nightfill.runtime import night, spark
    from nightfill.runtime.reruns import scratch_run
    from nightfill.runtime.runs import home_lock

    with scratch_run(home, day) as run:
        spark.warm_up(run.settings.spark)
        print_notes([night.run_job(run, night.find_job("ingest"))])
        with console.status(night.find_job("reorders").doc):
            facts = write_reorders(run, may_search=True)
        with home_lock(home):
            path = publish_reorders(run)
    if "model" in facts:
        console.print(f"Used the model of the night of {facts['model']}.")
    elif facts["examples"]:
        kind = "newly tuned" if facts["tuned"] else "the existing"
        console.print(f"Learned from {facts['examples']:,} examples, with {kind} parameters.")
    else:
        console.print(
            "There are too few repeat orders to train on, so each probability is the share of "
            "the customer's past orders that had the product."
        )
    console.print(f"{facts['rows']:,} products of {facts['customers']:,} customers: {path}")
