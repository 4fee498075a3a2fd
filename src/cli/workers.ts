import type { Command } from 'commander';
import { addCoordinatorFlags, type CoordinatorFlags, coordinatorOptionsOf } from './coordinator-flags.js';

export function addWorkersCommand(program: Command): void {
  addCoordinatorFlags(program.command('workers'))
    .description('List who holds each slot, with a map of the pool.')
    .option('--json', 'print the array that listWorkers gives')
    .option('--watch', 'look again every second, until interrupted')
    .action(async (flags: CoordinatorFlags & { json?: boolean; watch?: boolean }) => {
      const { showWorkers } = await import('./workers/run.js');
      await showWorkers(coordinatorOptionsOf(flags), flags);
    });
}
