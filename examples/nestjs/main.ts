import {
  type BeforeApplicationShutdown,
  Inject,
  Injectable,
  Module,
  type OnApplicationBootstrap,
} from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { IdGenerator } from 'slotflake';
import { IDS, IdsModule } from './ids.module.js';

/** Stands in for your controllers and services. */
@Injectable()
class Orders implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private timer: NodeJS.Timeout | undefined;

  constructor(@Inject(IDS) private readonly ids: IdGenerator) {}

  onApplicationBootstrap(): void {
    this.timer = setInterval(() => this.create('routine'), 250);
  }

  beforeApplicationShutdown(): void {
    clearInterval(this.timer);
    this.create('last');
  }

  private create(item: string): void {
    console.log(JSON.stringify({ id: this.ids.nextString(), item }));
  }
}

@Module({ imports: [IdsModule], providers: [Orders] })
class AppModule {}

// An HTTP application calls NestFactory.create(AppModule) and listen() instead.
const app = await NestFactory.createApplicationContext(AppModule, { logger: ['error', 'warn'] });
// Without this, SIGTERM runs no hook, and the slot stays taken until its lease ends.
app.enableShutdownHooks();
