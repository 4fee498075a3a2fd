import { Global, Inject, Module, type OnApplicationShutdown } from '@nestjs/common';
import { createGenerator, type IdGenerator } from 'slotflake';

/** Inject the generator with `@Inject(IDS)`. */
export const IDS = Symbol('IDS');

@Global()
@Module({
  // Nest awaits the factory, so no provider is built before the slot is claimed.
  providers: [{ provide: IDS, useFactory: () => createGenerator({ redis: process.env.REDIS_URL, label: 'nestjs' }) }],
  exports: [IDS],
})
export class IdsModule implements OnApplicationShutdown {
  constructor(@Inject(IDS) private readonly ids: IdGenerator) {}

  // This is the last hook. The earlier ones run while requests may still need IDs.
  async onApplicationShutdown(): Promise<void> {
    await this.ids.close();
  }
}
