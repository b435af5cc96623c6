# Table 1, last row: CTW-1500, starting from the Total-Text checkpoint (or from --init).
_base_ = "../texttubes_r50_ctw.py"

load_from = "work_dirs/texttubes_r50_totaltext/iter_15000.pth"
