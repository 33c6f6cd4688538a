import pytest


@pytest.fixture
def admin_user(db, django_user_model):
    """With no password, since hashing one takes a third of a second."""
    return django_user_model.objects.create_superuser("admin")
