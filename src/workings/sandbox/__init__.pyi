from .facade import Sandbox as Sandbox
from .facade import SandboxSession as SandboxSession
from .facade import open_sandbox as open_sandbox
from .guarantees import Guarantee as Guarantee
from .guarantees import probe_guarantees as probe_guarantees
from .tool import has_effects as has_effects
from .toolbox import Rehearsal as Rehearsal
from .toolbox import Toolbox as Toolbox
