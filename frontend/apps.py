from django.contrib.admin import apps as admin_apps


class AdminConfig(admin_apps.SimpleAdminConfig):
    """Discovers nothing: `frontend.urls` loads the pages, so a command that serves none does not pay for them."""

    default = False  # or Django would take it for the configuration of `frontend` itself
    default_site = "frontend.site.TickworkSite"
