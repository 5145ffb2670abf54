// Gives a lab a file system of its own to lay out as other machines do.
import { must, scratch } from './run.js';

/** From now on, what the lab writes below these folders is its own, and ends with it. */
export async function overlay(lab, ...folders) {
  for (const folder of folders) {
    const at = scratch();
    const script = `mount -t tmpfs tmpfs ${at}; mkdir -m 755 ${at}/upper ${at}/work
      mount -t overlay overlay -o lowerdir=${folder},upperdir=${at}/upper,workdir=${at}/work ${folder}`;
    await must([...lab.within, 'sh', '-ec', script]);
  }
}
