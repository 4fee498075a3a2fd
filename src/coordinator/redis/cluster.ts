import { unavailable } from '../../errors.js';
import { type NodeLine, readClusterNodes } from './cluster-nodes.js';
import { type Electorate, noMajority, type Term, tally } from './elected.js';
import { type Address, errorReplyOf, type Network, parseAddress, type Server } from './server.js';

interface ClusterNode extends NodeLine {
  server: () => Server;
}

/** One node's picture of the Cluster. */
interface View {
  myId: string | undefined;
  nodes: ClusterNode[];
  owner: ClusterNode;
  epoch: string;
  /** The other primaries. They stay the same when the owner fails over, so any two majorities of them overlap. */
  voters: ClusterNode[];
}

/**
 * Finds the primary that owns a key by asking a majority of the other primaries. The owner's own word is not enough:
 * cut off or paused, it answers for a while after its successor has begun.
 */
export class ClusterPrimaries implements Electorate {
  private view: View | undefined;
  private hashSlot: number | undefined;

  constructor(
    private readonly seeds: readonly Address[],
    private readonly key: string,
    private readonly network: Network,
    private readonly prefersHostnames: boolean,
  ) {}

  async poll(): Promise<Term> {
    const view = (await this.askVoters()) ?? (await this.askAll());
    this.view = view;
    return { epoch: view.epoch, server: this.followingAsk(view.owner.server()) };
  }

  close(): void {
    this.network.close();
  }

  private async askVoters(): Promise<View | undefined> {
    const { owner, voters } = this.view ?? (await this.firstView());
    const asked = voters.length > 0 ? voters : [owner];
    return (
      await tally(
        asked.map((node) => this.viewOf(node.server())),
        elect,
      )
    ).winner;
  }

  /** The voters have changed or are out of reach, so every node ever heard of is asked. */
  private async askAll(): Promise<View> {
    const servers = new Set([...this.seedServers(), ...(this.view?.nodes.map((node) => node.server()) ?? [])]);
    const result = await tally(
      [...servers].map((server) => this.viewOf(server)),
      elect,
    );
    if (result.winner) return result.winner;
    this.view = result.votes.at(-1) ?? this.view;
    throw noMajority("No majority of the Cluster's other primaries agrees on who owns the namespace's key.", result);
  }

  private async firstView(): Promise<View> {
    const result = await tally(
      this.seedServers().map((server) => this.viewOf(server)),
      (views) => views[0],
    );
    if (!result.winner) throw noMajority('No node of the Cluster answers.', result);
    this.view = result.winner;
    return result.winner;
  }

  private seedServers(): Server[] {
    return [...new Set(this.seeds.map((address) => this.network.at(address)))];
  }

  private async viewOf(server: Server): Promise<View> {
    this.hashSlot ??= Number(await server.call('CLUSTER', 'KEYSLOT', this.key));
    const { hashSlot } = this;
    const nodes = (await readClusterNodes(server, this.prefersHostnames))
      .filter((node) => node.mayHoldKeys || node.hasAddress)
      .map((node) => ({
        ...node,
        // A node that has never met another does not know its own address.
        server: () => (node.isMyself && !node.address.host ? server : this.network.announced(node.address)),
      }));
    const owner = nodes.find((node) =>
      node.hashSlots.some(([first = 0, last = first]) => first <= hashSlot && hashSlot <= last),
    );
    if (!owner) throw unavailable(`No node of the Cluster serves hash slot ${hashSlot}. Check the Cluster's state.`);
    return {
      myId: nodes.find((node) => node.isMyself)?.id,
      nodes,
      owner,
      epoch: `${owner.configEpoch}@${owner.id}`,
      voters: nodes.filter((node) => node !== owner && node.hashSlots.length > 0),
    };
  }

  /** While the key's hash slot is being moved, the owner sends callers on to the node that has the key already. */
  private followingAsk(owner: Server): Server {
    return {
      call: async (command, ...args) => {
        let redirect: string;
        try {
          return await owner.call(command, ...args);
        } catch (error) {
          redirect = errorReplyOf(error);
          if (!redirect.startsWith('ASK ')) throw error;
        }
        const target = this.network.announced(parseAddress(redirect.split(' ')[2] ?? ''));
        const [, reply] = await Promise.all([target.call('ASKING'), target.call(command, ...args)]);
        // Had the move been called off meanwhile, the owner might be granting too.
        const again = await owner.call('HGET', this.key, 'format').catch(errorReplyOf);
        if (again !== redirect) throw unavailable("The namespace's key moved during the call. Try again.");
        return reply;
      },
    };
  }
}

function elect(views: readonly View[]): View | undefined {
  const voterCount = Math.max(...views.map((view) => view.voters.length));
  // With one shard nobody else has a vote. The docs list its TAKEOVER among the limits.
  if (voterCount === 0) return views.find((view) => view.myId === view.owner.id);
  const ballots = views.filter((view) => view.voters.some((voter) => voter.id === view.myId));
  return ballots.find(({ epoch }) => {
    const voters = new Set(ballots.filter((view) => view.epoch === epoch).map((view) => view.myId));
    return voters.size > voterCount / 2;
  });
}
