"""The web application inside the test's own process, for a test that is about other parts: a server costs seconds."""

import httpx
from django.core.handlers.wsgi import WSGIHandler


def answer_in_process(stack, settings):
    """From now on `stack.api` needs no "web" process. `settings` is pytest-django's fixture."""
    settings.REDIS_URL = settings.CELERY_BROKER_URL = stack.redis_url
    stack.api.close()
    stack.api = httpx.Client(
        transport=httpx.WSGITransport(WSGIHandler()), base_url=stack.url, headers=stack.api.headers
    )
