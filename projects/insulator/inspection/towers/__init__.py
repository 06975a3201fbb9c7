"""Tower lists, sites, and which photo shows which tower."""

from insulator.inspection.towers.sites import defective_before, find_sites
from insulator.inspection.towers.tower import Placing, Tower, TowerIndex, metres
from insulator.inspection.towers.tower_list import read_towers

__all__ = ["Placing", "Tower", "TowerIndex", "defective_before", "find_sites", "metres", "read_towers"]
