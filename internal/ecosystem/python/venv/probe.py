"""Describes this interpreter, as JSON."""

import glob
import json
import os
import site
import sys

sites = site.getsitepackages()
pips = [os.path.basename(found) for folder in sites for found in glob.glob(os.path.join(folder, "pip-[0-9]*-info"))]
description = {
    "Program": sys.executable,
    "Build": sys.version,
    "Version": sys.version_info[:3],
    "Sites": sites,
    "UserSite": site.getusersitepackages(),
    "Pip": pips[0][len("pip-") :] if pips else "",
}
print(json.dumps(description))
