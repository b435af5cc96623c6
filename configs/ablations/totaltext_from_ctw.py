# Table 1, last row: Total-Text, starting from the CTW-1500 checkpoint (or from --init).
_base_ = "../texttubes_r50_totaltext.py"

load_from = "work_dirs/texttubes_r50_ctw/iter_15000.pth"
