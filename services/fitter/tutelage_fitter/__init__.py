"""The fitter: Celery tasks that refit models from the log, through the learner-state API."""
