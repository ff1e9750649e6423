"""Usage: torch_epoch.py ROWS FEATURES BATCH THREADS

Prints the seconds that PyTorch takes for an epoch of the I-SiamIDS paper's DNN on random rows.
"""

import sys
import time

import torch
from torch import nn


def main(rows: int, features: int, batch: int, threads: int) -> None:
    torch.set_num_threads(threads)
    widths = [features, 1024, 512, 256, 128, 64]
    net = nn.Sequential()
    for inputs, outputs in zip(widths, widths[1:]):
        net.extend([nn.Linear(inputs, outputs), nn.Tanh(), nn.Dropout(0.1)])
    net.append(nn.Linear(widths[-1], 2))
    adam = torch.optim.Adam(net.parameters(), fused=True)
    x = torch.rand(rows, features)
    labels = (x[:, 0] > 0.5).long()

    def train(count: int) -> None:
        for picks in torch.randperm(count).split(batch):
            adam.zero_grad()
            nn.functional.cross_entropy(net(x[picks]), labels[picks]).backward()
            adam.step()

    train(4 * batch)  # warms up
    start = time.perf_counter()
    train(rows)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
