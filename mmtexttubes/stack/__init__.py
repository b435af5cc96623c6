"""What makes the frozen OpenMMLab releases run on today's torch, NumPy and OpenCV."""
