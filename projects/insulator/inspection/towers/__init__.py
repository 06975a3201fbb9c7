"""Tower lists, sites, and which photo shows which tower."""

from insulator.inspection.towers.sites import find_sites, match_towers, name_sites, site_number
from insulator.inspection.towers.tower import Placing, Tower, TowerIndex, metres
from insulator.inspection.towers.tower_list import read_towers, understand_list

__all__ = [
    "Placing",
    "Tower",
    "TowerIndex",
    "find_sites",
    "match_towers",
    "metres",
    "name_sites",
    "read_towers",
    "site_number",
    "understand_list",
]
