rows = ["tiny.py"]
