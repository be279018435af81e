from .providers import ProviderStatus as ProviderStatus
from .providers import provider_status as provider_status
from .registry import context_window as context_window
from .registry import open_model as open_model
