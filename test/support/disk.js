// A file system in an image. A copy of the image holds what had reached the disk, and nothing that
// was only in the kernel's cache: it is the disk after a power cut.
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { must, scratch } from './run.js';

export const CAN_MOUNT = process.getuid() === 0 && existsSync('/dev/loop-control');

async function mounted(image) {
  const folder = `${image}.mount`;
  mkdirSync(folder);
  await must(['mount', '-o', 'loop,commit=600', image, folder]);
  onTestFinished(() => must(['umount', '--lazy', folder]));
  return folder;
}

/** `afterPowerCut` gives the folder in which the disk is then found. Nothing may be writing to it. */
export async function newDisk() {
  const [image, copy] = ['disk', 'copy'].map((name) => join(scratch(), name));
  await must(['mkfs.ext4', '-q', image, '256M']);
  const folder = await mounted(image);
  const afterPowerCut = async () => {
    await must(['cp', '--sparse=always', image, copy]);
    return mounted(copy);
  };
  return { folder, afterPowerCut };
}
